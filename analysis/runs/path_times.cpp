#include "analysis/runs/path_times.h"

#include "analysis/interruptions.h"

#include <utility>

namespace tracer::analysis {
namespace {

/// Finds one run's calls and self times. It must be given one whole thread after another.
class PathTimer {
public:
  PathTimer(TraceView& view, CallGraph& graph)
      : view_(view), graph_(graph), canonical_ids_(canonical_ids(view)), open_nodes_(canonical_ids_.size()) {}

  void enter(const Call& call) {
    if (view_.functions().is_event(call.function)) return;
    if (thread_ != call.thread) interruptions_.emplace(view_, *(thread_ = call.thread));
    run_until(call.start);
    const trace::FunctionId function = canonical_ids_[call.function];
    NodeId& node = open_nodes_[function];
    const bool is_outermost = node == CallGraph::root;
    if (is_outermost) node = graph_.child(stack_.empty() ? CallGraph::root : stack_.back().node, function);
    if (node >= costs_.size()) costs_.resize(graph_.size());
    costs_[node].calls += is_outermost && call.is_new();
    stack_.push_back({node, is_outermost});
  }

  void leave(const Call& call) {
    if (view_.functions().is_event(call.function)) return;
    run_until(call.end);
    if (stack_.back().is_outermost) open_nodes_[canonical_ids_[call.function]] = CallGraph::root;
    stack_.pop_back();
  }

  std::vector<PathTimes::Cost> take_costs() { return std::exchange(costs_, {}); }

private:
  struct Frame {
    NodeId node;
    bool is_outermost;
  };

  void run_until(uint64_t time) {
    const uint64_t before = interruptions_->cpu_time();
    interruptions_->advance_to(time);
    if (!stack_.empty()) costs_[stack_.back().node].self += interruptions_->cpu_time() - before;
  }

  TraceView& view_;
  CallGraph& graph_;
  std::vector<trace::FunctionId> canonical_ids_;
  std::vector<NodeId> open_nodes_; ///< By canonical id.
  std::vector<Frame> stack_;
  std::vector<PathTimes::Cost> costs_;
  std::optional<trace::ThreadId> thread_;
  std::optional<Interruptions> interruptions_;
};

} // namespace

PathTimes::PathTimes(TraceView& view) : functions_(view.functions()) {
  PathTimer timer(view, graph_);
  view.for_each_run([&] {
    walk_by_thread(view, timer);
    std::vector<Cost>& costs = runs_.emplace_back(timer.take_costs());
    for (auto node = static_cast<NodeId>(costs.size()); node-- > 1;) {
      costs[node].total += costs[node].self;
      costs[graph_[node].parent].total += costs[node].total;
    }
  });
}

Samples PathTimes::samples(NodeId node, uint64_t Cost::*part) const {
  Samples found;
  found.reserve(runs_.size());
  for (const std::vector<Cost>& costs : runs_)
    found.push_back(node < costs.size() ? static_cast<double>(costs[node].*part) : 0);
  return found;
}

} // namespace tracer::analysis
