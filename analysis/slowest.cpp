#include "analysis/slowest.h"

#include <algorithm>

namespace tracer::analysis {
namespace {

bool is_slower(const Call& a, const Call& b) {
  return a.duration() != b.duration() ? a.duration() > b.duration() : a.start < b.start;
}

struct Ranking {
  void enter(const Call&) {}

  void leave(const Call& call) {
    if (!wanted[call.function] || !call.is_sample()) return;
    if (heap.size() == count) {
      if (!is_slower(call, heap.front())) return;
      std::ranges::pop_heap(heap, is_slower);
      heap.pop_back();
    }
    heap.push_back(call);
    std::ranges::push_heap(heap, is_slower);
  }

  const std::vector<bool>& wanted;
  size_t count;
  std::vector<Call> heap = {}; ///< With the quickest in front.
};

} // namespace

std::vector<Call> find_slowest_calls(TraceView& view, const std::vector<bool>& wanted, size_t count) {
  view.require_times("--slowest");
  Ranking ranking{wanted, count};
  if (count > 0) walk_by_thread(view, ranking);
  std::ranges::sort_heap(ranking.heap, is_slower);
  return std::move(ranking.heap);
}

} // namespace tracer::analysis
