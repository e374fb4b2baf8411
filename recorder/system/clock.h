// Turns the ticks in events into nanoseconds of the system clock, which is usually CLOCK_MONOTONIC.
#pragma once

#include "abi/session.h"

#include <optional>
#include <string>

namespace tracer::recorder {

uint64_t monotonic_now();
uint64_t system_now(abi::SystemClock clock);

/// The kernel's name for the processor's counter. Empty unless the kernel keeps its own time by it, all cores
/// share it, and programs may read it.
std::string usable_counter();

struct ClockReading {
  uint64_t ticks = 0;
  uint64_t time = 0;
  int64_t time_suspended = 0; ///< Since the machine started.
};

/// The counter, if that is the clock in use, and the system clock at the same moment.
ClockReading read_clocks(abi::Clock kind, abi::SystemClock clock);

/// Relates the counter to the system clock, from readings of both.
///
/// A suspend stops CLOCK_MONOTONIC, while the counter may run on, stop or start again from zero. So no rate
/// is measured across one, and ticks count from the nearest reading on either side of it.
class Calibration {
public:
  explicit Calibration(const ClockReading& first) : oldest_(first), older_(first), latest_(first) {}

  void add(const ClockReading& reading);
  uint64_t nanoseconds(uint64_t ticks) const;
  double nanoseconds_per_tick() const { return nanoseconds_per_tick_; }

private:
  static constexpr uint64_t rate_interval = 1'000'000'000;

  struct Suspend {
    ClockReading before;
    ClockReading after;
  };

  double time_since(const ClockReading& reading, uint64_t ticks) const;

  ClockReading oldest_; ///< The rate is measured from here, one or two intervals back.
  ClockReading older_;
  ClockReading latest_;
  std::optional<Suspend> suspend_; ///< The latest.
  double nanoseconds_per_tick_ = 1;
};

class Host;

class Clock {
public:
  /// Nanoseconds for a count of ticks below `abi::time_window`.
  struct Scale {
    static constexpr int fraction_bits = 28;
    uint64_t factor = uint64_t{1} << fraction_bits;

    uint64_t operator()(uint64_t ticks) const { return ticks * factor >> fraction_bits; }
  };

  /// A `system_clock` that the user has asked for gives the clock its name.
  Clock(Host& host, abi::Clock kind, std::optional<abi::SystemClock> system_clock = {});

  abi::Clock kind() const { return kind_; }
  std::string name() const;

  /// Compares the two clocks again, since CLOCK_MONOTONIC is steered. Returns the time.
  uint64_t calibrate();

  uint64_t nanoseconds(uint64_t ticks) const {
    return kind_ == abi::Clock::counter ? calibration_.nanoseconds(ticks) : ticks;
  }
  double tick_length() const { return calibration_.nanoseconds_per_tick(); }
  Scale scale() const {
    return {static_cast<uint64_t>(calibration_.nanoseconds_per_tick() * (1 << Scale::fraction_bits))};
  }

private:
  Host& host_;
  abi::Clock kind_;
  std::optional<abi::SystemClock> system_clock_;
  Calibration calibration_;
};

} // namespace tracer::recorder
