#include "recorder/system/clock.h"

#include <doctest/doctest.h>

namespace tracer::recorder {
namespace {

constexpr uint64_t millisecond = 1'000'000;
constexpr uint64_t tick_ns = 20;

/// A machine whose counter was `ticks_at_zero` when CLOCK_MONOTONIC was zero.
struct TwoClocks {
  uint64_t ticks_at_zero = 5'000'000'000;
  int64_t time_suspended = 0;

  uint64_t ticks(uint64_t ms) const { return ticks_at_zero + ms * millisecond / tick_ns; }
  ClockReading at(uint64_t ms) const { return {ticks(ms), ms * millisecond, time_suspended}; }
};

} // namespace

TEST_CASE("events on both sides of a suspend keep their times") {
  TwoClocks clocks;
  Calibration calibration(clocks.at(1000));
  for (uint64_t ms = 1020; ms <= 3000; ms += 20) calibration.add(clocks.at(ms));
  const uint64_t ticks_before = clocks.ticks(3005);

  clocks.time_suspended = 60'000 * millisecond;
  SUBCASE("the counter ran on") { clocks.ticks_at_zero += clocks.time_suspended / tick_ns; }
  SUBCASE("the counter stopped too") {}
  SUBCASE("the counter started again") { clocks.ticks_at_zero = -(3010 * millisecond / tick_ns); }

  for (uint64_t ms = 3020; ms <= 6000; ms += 20) {
    calibration.add(clocks.at(ms));
    REQUIRE(calibration.nanoseconds_per_tick() == tick_ns);
    REQUIRE(calibration.nanoseconds(ticks_before) == 3005 * millisecond);
    REQUIRE(calibration.nanoseconds(clocks.ticks(ms - 5)) == (ms - 5) * millisecond);
  }
}

TEST_CASE("the rate follows a clock that is being steered") {
  Calibration calibration({0, 0, 0});
  for (uint64_t second = 1; second <= 10; second++)
    calibration.add({second * 1000, second * 1'000'000'001, 0});
  for (uint64_t second = 1; second <= 3; second++)
    calibration.add({(10 + second) * 1000, 10'000'000'010 + second * 1'100'000'000, 0});
  CHECK(calibration.nanoseconds_per_tick() == 1'100'000);
}

} // namespace tracer::recorder
