#include "analysis/locks/deadlocks.h"

#include <algorithm>
#include <map>
#include <set>

namespace tracer::analysis {
namespace {

constexpr uint64_t shortest_suspect_wait = 100'000'000;

using BlockedWaits = std::map<trace::ThreadId, trace::Wait>;

BlockedWaits read_blocked_waits(const TraceView& view) {
  const trace::Catalog& catalog = view.catalog();
  const uint64_t range_end = view.options().range.resolve(catalog).last;
  BlockedWaits blocked;
  for (const WaitPage& page : wait_pages(view))
    for (const trace::WaitBlocks::Place& block : page.blocks) {
      if (block.summary.blocked == 0) continue;
      for (trace::Wait& wait : catalog.waits->read(block, catalog).waits)
        if (wait.outcome == trace::WaitOutcome::blocked && is_lock(wait.kind) && wait.since <= range_end)
          blocked[wait.thread] = std::move(wait);
    }
  return blocked;
}

/// Follows the holders from one thread on, and takes those that it passes out of `blocked`.
std::vector<BlockedThread> take_cycle(BlockedWaits& blocked, trace::ThreadId thread) {
  std::vector<BlockedThread> chain;
  for (auto node = blocked.extract(thread); node; node = blocked.extract(thread)) {
    thread = node.mapped().other;
    chain.push_back({std::move(node.mapped())});
  }
  const auto is_start = [&](const BlockedThread& each) { return each.wait.thread == thread; };
  chain.erase(chain.begin(), std::ranges::find_if(chain, is_start));
  return chain;
}

} // namespace

Deadlocks find_deadlocks(TraceView& view) {
  Deadlocks found;
  BlockedWaits blocked = read_blocked_waits(view);
  if (blocked.empty()) return found;
  const std::set<trace::ThreadId> chosen(view.threads().begin(), view.threads().end());
  for (const auto& [thread, wait] : blocked)
    if (wait.other == trace::Wait::nobody && wait.duration() >= shortest_suspect_wait &&
        chosen.contains(thread))
      found.suspects.push_back({wait});
  for (const trace::ThreadId thread : view.threads())
    if (auto cycle = take_cycle(blocked, thread); !cycle.empty()) found.cycles.push_back(std::move(cycle));

  const auto tid_of = [&](const BlockedThread& each) { return view.catalog().threads[each.wait.thread].tid; };
  for (std::vector<BlockedThread>& cycle : found.cycles)
    std::rotate(cycle.begin(), std::ranges::min_element(cycle, {}, tid_of), cycle.end());

  std::vector<CallsQuery> queries;
  const auto ask = [&](BlockedThread& thread) {
    queries.push_back({thread.wait.thread, thread.wait.since, thread.wait.end, &thread.calls});
  };
  for (std::vector<BlockedThread>& cycle : found.cycles) std::ranges::for_each(cycle, ask);
  std::ranges::for_each(found.suspects, ask);
  find_calls_at(view, std::move(queries));
  return found;
}

} // namespace tracer::analysis
