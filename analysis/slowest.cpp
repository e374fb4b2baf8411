#include "analysis/slowest.h"

#include "trace/futures.h"

#include <algorithm>
#include <utility>

namespace tracer::analysis {
namespace {

bool is_slower(const Call& a, const Call& b) {
  return a.duration() != b.duration() ? a.duration() > b.duration() : a.start < b.start;
}

struct LongestCalls {
  void add(const Call& call) {
    if (heap.size() == count) {
      if (!is_slower(call, heap.front())) return;
      std::ranges::pop_heap(heap, is_slower);
      heap.pop_back();
    }
    heap.push_back(call);
    std::ranges::push_heap(heap, is_slower);
  }

  size_t count;
  std::vector<Call> heap = {}; ///< With the quickest in front.
};

struct Ranking : LongestCalls {
  void enter(const Call&) {}

  void leave(const Call& call) {
    if (wanted[call.function] && call.is_sample()) add(call);
  }

  const std::vector<bool>& wanted;
};

struct BranchFinder : LongestCalls {
  void enter(const Call&) {}

  void values(const Call& call, trace::StoredValues stored) {
    is_in_branch |= call.function == future.function && call.depth == future.depth &&
                    call.start >= future.start && call.start < future.end &&
                    decode_future_origin(stored) == track;
  }

  void leave(const Call& call) {
    if (call.depth != future.depth || !std::exchange(is_in_branch, false)) return;
    add(call);
    ++found;
  }

  const Call& future;
  uint32_t track;
  uint64_t found = 0;
  bool is_in_branch = false;
};

} // namespace

Branches find_branches(TraceView& view, const Call& future, size_t most_listed) {
  const trace::ThreadInfo& track = view.catalog().threads[future.thread];
  BranchFinder finder{{most_listed}, future, track.tid};
  for (const trace::ThreadId id : view.threads())
    if (id != future.thread && view.catalog().threads[id].name == track.name) walk_thread(view, id, finder);
  std::ranges::sort(finder.heap, {}, &Call::start);
  return {finder.found, std::move(finder.heap)};
}

std::vector<Call> find_slowest_calls(TraceView& view, const std::vector<bool>& wanted, size_t count) {
  view.require_times("--slowest");
  Ranking ranking{{count}, wanted};
  if (count > 0) walk_by_thread(view, ranking);
  std::ranges::sort_heap(ranking.heap, is_slower);
  return std::move(ranking.heap);
}

} // namespace tracer::analysis
