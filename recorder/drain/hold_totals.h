// Sums up the holds of each lock of one process. It is a flat table, since it is searched for every hold, and
// a program may have a lock in each of its objects.
#pragma once

#include "recorder/drain/wait_causes.h"

#include <algorithm>
#include <utility>

namespace tracer::recorder {

class HoldTotals {
public:
  /// Beyond this many, only the locks that are given to `follow` count.
  static constexpr size_t most_locks = 1 << 15;

  struct Totals {
    uint64_t address = 0; ///< Zero in a free slot.
    uint64_t count = 0;
    uint64_t total = 0;
    uint64_t longest = 0;
  };

  void add(const Hold& hold) {
    Totals* totals = &slot_for(hold.address);
    if (!totals->address) {
      if (size_ >= most_locks) return;
      totals = &follow(hold.address);
    }
    totals->count++;
    totals->total += hold.end - hold.start;
    totals->longest = std::max(totals->longest, hold.end - hold.start);
  }

  /// Valid until the next call.
  Totals& follow(uint64_t address) {
    if (2 * size_ >= slots_.size())
      for (const Totals& totals : std::exchange(slots_, std::vector<Totals>(2 * slots_.size())))
        if (totals.address) slot_for(totals.address) = totals;
    Totals& totals = slot_for(address);
    size_ += std::exchange(totals.address, address) != address;
    return totals;
  }

private:
  Totals& slot_for(uint64_t address) {
    for (size_t index = scatter(address);; index++) {
      Totals& slot = slots_[index & (slots_.size() - 1)];
      if (slot.address == address || !slot.address) return slot;
    }
  }

  std::vector<Totals> slots_ = std::vector<Totals>(4); ///< A power of two, and about half full at most.
  size_t size_ = 0;
};

} // namespace tracer::recorder
