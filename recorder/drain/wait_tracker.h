// Pairs one thread's context switches into waits, and holds those until its calls have caught up with them.
#pragma once

#include "recorder/drain/thread_output.h"
#include "recorder/system/schedule.h"

#include <deque>
#include <numeric>
#include <utility>

namespace tracer::recorder {

class WaitTracker {
public:
  /// In order of time.
  void add(const ContextSwitch& change) {
    if (change.kind != ContextSwitch::Kind::in) {
      switched_out_ = change;
      return;
    }
    const auto out = std::exchange(switched_out_, std::nullopt);
    if (out) waits_.push_back({out->time, change.time, out->kind == ContextSwitch::Kind::preempted});
  }

  /// When the oldest wait ended, or UINT64_MAX if there is none.
  uint64_t next_end() const { return waits_.empty() ? UINT64_MAX : waits_.front().end; }

  /// Whether `time` is nearer to that end than to the wait's start.
  bool is_about_to_end(uint64_t time) const {
    return !waits_.empty() && time > std::midpoint(waits_.front().start, waits_.front().end);
  }

  /// The wait that goes on at `time`, if there is one.
  std::optional<OffCpu> unfinished(uint64_t time) const {
    if (!switched_out_ || switched_out_->time > time || !waits_.empty()) return std::nullopt;
    return OffCpu{switched_out_->time, time, switched_out_->kind == ContextSwitch::Kind::preempted};
  }

  OffCpu take_oldest() {
    const OffCpu wait = waits_.front();
    waits_.pop_front();
    return wait;
  }

private:
  std::optional<ContextSwitch> switched_out_;
  std::deque<OffCpu> waits_;
};

} // namespace tracer::recorder
