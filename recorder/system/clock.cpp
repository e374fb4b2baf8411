#include "recorder/system/clock.h"

#include "abi/counter.h"
#include "recorder/system/host.h"
#include "utils/file.h"

#include <fmt/format.h>
#include <glob.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cmath>
#include <csetjmp>
#include <csignal>
#include <ctime>

namespace tracer::recorder {
namespace {

#if defined(__x86_64__)
constexpr std::string_view counter_source = "tsc";
#elif defined(__aarch64__) || defined(__arm__)
constexpr std::string_view counter_source = "arch_sys_counter";
#else
#error "Name the kernel's clock source that abi::read_counter reads"
#endif

uint64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

/// Where the firmware leaves the timer's registers unset, as on the i.MX7, each core's virtual counter has an
/// offset of its own. A 32-bit kernel then uses the physical counter, and keeps the clock out of its vDSO. A
/// 64-bit kernel ignores the property, which a Raspberry Pi 4's device tree may have for the other's sake.
bool cores_have_own_offsets() {
  utsname system = {};
  uname(&system);
  if (!std::string_view(system.machine).starts_with("armv7")) return false;
  // The timer's node is at the top, or below a bus.
  for (const char* node : {"*", "*/*"}) {
    const std::string pattern =
        fmt::format("/sys/firmware/devicetree/base/{}/arm,cpu-registers-not-fw-configured", node);
    glob_t found{};
    const int status = glob(pattern.c_str(), 0, nullptr, &found);
    globfree(&found);
    if (status == 0) return true;
  }
  return false;
}

sigjmp_buf counter_refused;

bool counter_can_be_read() {
  struct sigaction give_up = {};
  give_up.sa_handler = [](int) { siglongjmp(counter_refused, 1); };
  struct sigaction illegal = {};
  struct sigaction fault = {};
  sigaction(SIGILL, &give_up, &illegal);
  sigaction(SIGSEGV, &give_up, &fault);
  volatile bool was_read = false;
  if (sigsetjmp(counter_refused, 1) == 0) was_read = abi::read_counter() != 0;
  sigaction(SIGILL, &illegal, nullptr);
  sigaction(SIGSEGV, &fault, nullptr);
  return was_read;
}

} // namespace

uint64_t monotonic_now() { return read_clock(CLOCK_MONOTONIC); }

uint64_t system_now(abi::SystemClock clock) { return read_clock(abi::clock_id(clock)); }

std::string usable_counter() {
  const auto source = try_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource");
  const bool is_kernels_choice = source && source->substr(0, source->find('\n')) == counter_source;
  return is_kernels_choice && !cores_have_own_offsets() && counter_can_be_read() ? std::string(counter_source)
                                                                                 : "";
}

/// The tightest of a few tries, since any one may be interrupted.
ClockReading read_clocks(abi::Clock kind, abi::SystemClock clock) {
  if (kind != abi::Clock::counter) return {0, system_now(clock)};
  ClockReading best;
  uint64_t narrowest = UINT64_MAX;
  for (int attempt = 0; attempt < 4; attempt++) {
    const uint64_t before = abi::read_counter();
    const uint64_t time = system_now(clock);
    const uint64_t after = abi::read_counter();
    const uint64_t time_awake = monotonic_now();
    const uint64_t boot_time = read_clock(CLOCK_BOOTTIME);
    const uint64_t width = abi::read_counter() - before;
    if (width >= narrowest) continue;
    narrowest = width;
    best = {before + (after - before) / 2, time, static_cast<int64_t>(boot_time - time_awake)};
  }
  return best;
}

void Calibration::add(const ClockReading& reading) {
  constexpr int64_t shortest_suspend = 1'000'000; // Far above the time between the readings of two clocks.
  if (reading.time_suspended - latest_.time_suspended > shortest_suspend || reading.ticks < latest_.ticks) {
    suspend_ = {latest_, reading};
    oldest_ = older_ = reading;
  }
  latest_ = reading;
  // Right after a suspend, the earlier rate is better than one from a short interval.
  const bool is_long_enough = !suspend_ || latest_.time - oldest_.time > rate_interval;
  if (latest_.ticks > oldest_.ticks && is_long_enough)
    nanoseconds_per_tick_ =
        static_cast<double>(latest_.time - oldest_.time) / static_cast<double>(latest_.ticks - oldest_.ticks);
  if (latest_.time - older_.time > rate_interval) oldest_ = std::exchange(older_, latest_);
}

double Calibration::time_since(const ClockReading& reading, uint64_t ticks) const {
  constexpr double years = 1e17; // Keeps a garbled count within an integer's range.
  return std::clamp(static_cast<double>(static_cast<int64_t>(ticks - reading.ticks)) * nanoseconds_per_tick_,
                    -years, years);
}

uint64_t Calibration::nanoseconds(uint64_t ticks) const {
  const double since = time_since(latest_, ticks);
  if (suspend_) {
    const double since_before = time_since(suspend_->before, ticks);
    if (std::abs(since_before) < std::min(std::abs(since), std::abs(time_since(suspend_->after, ticks))))
      return suspend_->before.time + static_cast<int64_t>(since_before);
  }
  return latest_.time + static_cast<int64_t>(since);
}

Clock::Clock(Host& host, abi::Clock kind, std::optional<abi::SystemClock> system_clock)
    : host_(host), kind_(kind), system_clock_(system_clock), calibration_({}) {
  host.memory().session().system_clock = system_clock.value_or(abi::SystemClock::monotonic);
  if (kind == abi::Clock::counter) calibration_ = Calibration(host.read_clocks(kind));
}

std::string Clock::name() const {
  if (kind_ == abi::Clock::none) return "none";
  if (kind_ == abi::Clock::counter && !system_clock_) return host_.facts().counter;
  if (system_clock_ == abi::SystemClock::monotonic_raw) return "CLOCK_MONOTONIC_RAW";
  return system_clock_ == abi::SystemClock::boot_time ? "CLOCK_BOOTTIME" : "CLOCK_MONOTONIC";
}

uint64_t Clock::calibrate() {
  const ClockReading reading = host_.read_clocks(kind_);
  if (kind_ == abi::Clock::counter) calibration_.add(reading);
  return reading.time;
}

} // namespace tracer::recorder
