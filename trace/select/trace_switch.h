#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tracer::select {

/// When tracing was on. It keeps a history because threads are not processed in step with each other.
class TraceSwitch {
public:
  explicit TraceSwitch(bool starts_on) : starts_on_(starts_on) {}

  /// A time before the last change is raised to it.
  void set(uint64_t time, bool on) {
    if (on != is_on(UINT64_MAX)) flips_.push_back(flips_.empty() ? time : std::max(time, flips_.back()));
  }

  bool is_on(uint64_t time) const {
    const auto flips = std::upper_bound(flips_.begin(), flips_.end(), time) - flips_.begin();
    return starts_on_ == (flips % 2 == 0);
  }

  bool is_always_on() const { return starts_on_ && flips_.empty(); }

  /// How often it has changed up to `time`, forgotten changes included.
  uint64_t changes_until(uint64_t time) const {
    return forgotten_ +
           static_cast<uint64_t>(std::upper_bound(flips_.begin(), flips_.end(), time) - flips_.begin());
  }

  /// The first change after `time`, or UINT64_MAX.
  uint64_t next_change(uint64_t time) const {
    const auto next = std::upper_bound(flips_.begin(), flips_.end(), time);
    return next == flips_.end() ? UINT64_MAX : *next;
  }

  /// The first moment from `time` on at which it is on, or off. UINT64_MAX if there is none.
  uint64_t first_time(bool on, uint64_t time) const {
    while (time != UINT64_MAX && is_on(time) != on) time = next_change(time);
    return time;
  }

  /// Bounds the history, for an owner that will ask about no earlier time.
  void forget_before(uint64_t time) {
    starts_on_ = is_on(time);
    forgotten_ = changes_until(time);
    flips_.erase(flips_.begin(), std::upper_bound(flips_.begin(), flips_.end(), time));
  }

private:
  bool starts_on_;
  uint64_t forgotten_ = 0;
  std::vector<uint64_t> flips_;
};

} // namespace tracer::select
