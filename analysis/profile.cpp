#include "analysis/profile.h"

#include <algorithm>
#include <utility>

namespace tracer::analysis {

Profile::Profile(TraceView& view)
    : view_(view), canonical_ids_(canonical_ids(view)), statistics_(view, Grouping::function, true),
      slowest_(view.functions().size()), all_calls_(view.unfiltered_calls()) {}

inline void Profile::enter(const Call& call) {
  innermost_ = graph_.child(innermost_, canonical_ids_[call.function]);
  statistics_.enter(call);
}

inline void Profile::leave(const Call& call) {
  graph_.count(innermost_, call.is_new(), call.duration(), call.self_time());
  innermost_ = graph_[innermost_].parent;
  statistics_.leave(call);
  std::optional<Call>& slowest = slowest_[canonical_ids_[call.function]];
  if ((!slowest || call.duration() > slowest->duration()) && call.is_sample()) slowest = call;
}

void Profile::read_while(const std::function<bool()>& goes_on) {
  constexpr size_t steps_between_questions = 8;
  count_unfinished_calls(true);
  for (size_t steps = 1; !is_complete() && (steps % steps_between_questions != 0 || goes_on()); ++steps) {
    const trace::ThreadId thread = view_.threads()[next_thread_];
    if (!walk_) walk_.emplace(view_, thread);
    if (walk_->step(*this)) continue;
    walk_.reset();
    finished_calls_ += view_.catalog().threads[thread].calls;
    ++next_thread_;
  }
  count_unfinished_calls(false);
}

void Profile::read_all() {
  constexpr uint64_t whole = 1000;
  Progress bar("Reading the trace", whole);
  uint64_t shown = 0;
  read_while([&] {
    const auto done = static_cast<uint64_t>(progress() * whole);
    if (done > shown) bar.advance(done - std::exchange(shown, done));
    return true;
  });
}

/// Within a thread this goes by time, since filters hide how many calls have been read.
double Profile::progress() const {
  if (is_complete()) return 1;
  const trace::ThreadInfo& thread = view_.catalog().threads[view_.threads()[next_thread_]];
  const uint64_t elapsed = walk_ ? std::max(walk_->time(), thread.first_time) - thread.first_time : 0;
  const double share =
      static_cast<double>(elapsed) / (1 + static_cast<double>(thread.last_time - thread.first_time));
  return (static_cast<double>(finished_calls_) + std::min(share, 1.0) * static_cast<double>(thread.calls)) /
         (1 + static_cast<double>(all_calls_));
}

std::vector<Row> Profile::rows() const {
  StatisticsBuilder builder = statistics_;
  for (std::vector<Call> calls = unfinished_calls(); !calls.empty(); calls.pop_back())
    builder.leave(calls.back());
  return builder.take_rows();
}

std::vector<Call> Profile::unfinished_calls() const {
  if (!walk_) return {};
  std::vector<Call> calls(walk_->open_calls().begin(), walk_->open_calls().end());
  for (size_t i = 0; i < calls.size(); ++i) {
    calls[i].end = walk_->time();
    if (i > 0) calls[i - 1].callee_time += calls[i].duration();
  }
  return calls;
}

void Profile::count_unfinished_calls(bool undo) {
  const uint64_t sign = undo ? UINT64_MAX : 1; // Unsigned sums wrap around.
  NodeId node = CallGraph::root;
  for (const Call& call : unfinished_calls()) {
    node = graph_.child(node, canonical_ids_[call.function]);
    graph_.count(node, sign * call.is_new(), sign * call.duration(), sign * call.self_time());
  }
}

} // namespace tracer::analysis
