// Turns the ticks in events into nanoseconds of CLOCK_MONOTONIC.
#pragma once

#include "abi/session.h"

#include <string_view>

namespace tracer::recorder {

uint64_t monotonic_now();

/// Whether the kernel keeps its own time by the processor's counter, and programs may read that.
bool counter_is_usable();

struct ClockReading {
  uint64_t ticks = 0;
  uint64_t time = 0;
};

/// The counter, if that is the clock in use, and CLOCK_MONOTONIC at the same moment.
ClockReading read_clocks(abi::Clock kind);

class Host;

class Clock {
public:
  /// Nanoseconds for a count of ticks below `abi::time_window`.
  struct Scale {
    static constexpr int fraction_bits = 28;
    uint64_t factor = uint64_t{1} << fraction_bits;

    uint64_t operator()(uint64_t ticks) const { return ticks * factor >> fraction_bits; }
  };

  Clock(Host& host, abi::Clock kind);

  abi::Clock kind() const { return kind_; }
  std::string_view name() const;

  /// Compares the two clocks again, since CLOCK_MONOTONIC is steered. Returns the time.
  uint64_t calibrate();

  uint64_t nanoseconds(uint64_t ticks) const;
  Scale scale() const { return scale_; }

private:
  Host& host_;
  abi::Clock kind_;
  ClockReading oldest_; ///< The rate is measured from here, one or two seconds back.
  ClockReading older_;
  ClockReading latest_;
  double nanoseconds_per_tick_ = 1;
  Scale scale_;
};

} // namespace tracer::recorder
