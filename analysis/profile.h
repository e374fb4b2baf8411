#pragma once

#include "analysis/call_graph.h"
#include "analysis/statistics_builder.h"

namespace tracer::analysis {

/// What the viewers show of a whole trace, gathered in one pass that can pause. Until the pass is over, the
/// results are those of a trace that ends where it paused.
class Profile {
public:
  explicit Profile(TraceView& view);
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;

  /// Reads on for as long as `goes_on` says, which is asked every few thousand calls.
  void read_while(const std::function<bool()>& goes_on);
  /// With a progress bar if it takes long.
  void read_all();
  bool is_complete() const { return next_thread_ == view_.threads().size(); }
  /// From 0 to 1.
  double progress() const;

  const CallGraph& graph() const { return graph_; }
  /// By function, with percentiles.
  std::vector<Row> rows() const;
  /// The function that stands for this one in the graph and the rows.
  trace::FunctionId canonical_id(trace::FunctionId function) const { return canonical_ids_[function]; }
  /// Of all functions with its canonical id. Nothing if no call of it has a duration.
  const std::optional<Call>& slowest_call(trace::FunctionId function) const {
    return slowest_[canonical_id(function)];
  }

private:
  friend CallStack;
  void enter(const Call& call);
  void leave(const Call& call);
  void values(const Call& call, trace::StoredValues stored) { statistics_.values(call, stored); }

  /// The open calls as if they ended now, the outermost first.
  std::vector<Call> unfinished_calls() const;
  void count_unfinished_calls(bool undo);

  TraceView& view_;
  std::vector<trace::FunctionId> canonical_ids_;
  CallGraph graph_;
  NodeId innermost_ = CallGraph::root;
  StatisticsBuilder statistics_;
  std::vector<std::optional<Call>> slowest_;
  std::optional<ThreadWalk> walk_;
  size_t next_thread_ = 0;
  uint64_t finished_calls_ = 0; ///< Of the threads before that one, unfiltered.
  uint64_t all_calls_;
};

} // namespace tracer::analysis
