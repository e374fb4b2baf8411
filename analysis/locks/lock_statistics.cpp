#include "analysis/locks/lock_statistics.h"

#include "utils/checked.h"

#include <algorithm>
#include <map>

namespace tracer::analysis {
namespace {

class LockTotals {
public:
  explicit LockTotals(const TraceView& view)
      : catalog_(view.catalog()), span_(view.options().range.resolve(catalog_)) {}

  void add(const Wait& wait) {
    if (!is_lock(wait.kind) || wait.since > span_.last) return;
    const uint64_t duration = std::min(wait.end, span_.last) - std::max(wait.since, span_.first);
    const uint32_t pid = catalog_.threads[wait.thread].pid;
    auto& [row, holders] = locks_[{pid, wait.address}];
    if (row.waits++ == 0) row.worst = wait;
    row.pid = pid;
    row.wait_time = saturating_add(row.wait_time, duration);
    row.longest_wait = std::max(row.longest_wait, duration);
    if (wait.other == Wait::nobody) return;
    row.longest_hold = std::max(row.longest_hold, wait.other_end - wait.other_start);
    Holder& holder =
        holders[{catalog_.threads[wait.other].name, wait.other_calls.functions, wait.other_function}];
    if (holder.wait_time == 0 || wait.duration() > holder.longest.duration()) holder.longest = wait;
    holder.wait_time = saturating_add(holder.wait_time, duration);
  }

  void add(const trace::LockHolds& holds) {
    const auto lock = locks_.find({holds.pid, holds.address});
    if (lock == locks_.end()) return;
    LockRow& row = lock->second.row;
    row.holds = saturating_add(row.holds, holds.count);
    row.hold_time = saturating_add(row.hold_time, holds.total);
    row.longest_hold = std::max(row.longest_hold, holds.longest);
  }

  std::vector<LockRow> take_rows() {
    std::vector<LockRow> rows;
    for (auto& [key, lock] : locks_) {
      LockRow& row = rows.emplace_back(std::move(lock.row));
      for (auto& [name, holder] : lock.holders) {
        if (holder.wait_time <= row.worst_wait_time) continue;
        row.worst = std::move(holder.longest);
        row.worst_wait_time = holder.wait_time;
      }
    }
    std::ranges::stable_sort(rows, std::greater(), &LockRow::wait_time);
    return rows;
  }

private:
  struct Holder {
    uint64_t wait_time = 0;
    Wait longest;
  };
  struct Lock {
    LockRow row;
    std::map<std::tuple<std::string_view, std::vector<trace::FunctionId>, std::string>, Holder> holders;
  };

  const trace::Catalog& catalog_;
  TimeSpan span_;
  std::map<std::pair<uint32_t, uint64_t>, Lock> locks_; ///< By pid and address.
};

} // namespace

std::vector<LockRow> gather_lock_statistics(TraceView& view) {
  LockTotals totals(view);
  for_each_wait(view, [&](const Wait& wait) { totals.add(wait); });
  for (const WaitPage& page : wait_pages(view))
    for (const trace::WaitBlocks::Place& block : page.blocks)
      for (const trace::LockHolds& holds : view.catalog().waits->read(block, view.catalog()).holds)
        totals.add(holds);
  return totals.take_rows();
}

} // namespace tracer::analysis
