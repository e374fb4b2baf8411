#include "recorder/system/clock.h"

#include "abi/counter.h"
#include "recorder/system/host.h"
#include "utils/file.h"

#include <csetjmp>
#include <csignal>
#include <ctime>

namespace tracer::recorder {
namespace {

#ifdef __x86_64__
constexpr std::string_view counter_source = "tsc";
#else
constexpr std::string_view counter_source = "arch_sys_counter";
#endif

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

uint64_t monotonic_now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

bool counter_is_usable() {
  const auto source = try_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource");
  return source && source->substr(0, source->find('\n')) == counter_source && counter_can_be_read();
}

Clock::Clock(Host& host, abi::Clock kind) : host_(host), kind_(kind) {
  if (kind_ == abi::Clock::counter) oldest_ = older_ = latest_ = host_.read_clocks(kind_);
}

std::string_view Clock::name() const {
  if (kind_ == abi::Clock::none) return "none";
  return kind_ == abi::Clock::counter ? counter_source : "CLOCK_MONOTONIC";
}

/// The tightest of a few tries, since any one may be interrupted.
ClockReading read_clocks(abi::Clock kind) {
  if (kind != abi::Clock::counter) return {0, monotonic_now()};
  ClockReading best;
  uint64_t narrowest = UINT64_MAX;
  for (int attempt = 0; attempt < 4; attempt++) {
    const uint64_t before = abi::read_counter();
    const uint64_t time = monotonic_now();
    const uint64_t width = abi::read_counter() - before;
    if (width >= narrowest) continue;
    narrowest = width;
    best = {before + width / 2, time};
  }
  return best;
}

uint64_t Clock::calibrate() {
  latest_ = host_.read_clocks(kind_);
  if (latest_.ticks > oldest_.ticks) {
    nanoseconds_per_tick_ =
        static_cast<double>(latest_.time - oldest_.time) / static_cast<double>(latest_.ticks - oldest_.ticks);
    scale_.factor = static_cast<uint64_t>(nanoseconds_per_tick_ * (1 << Scale::fraction_bits));
  }
  if (latest_.time - older_.time > 1'000'000'000) oldest_ = std::exchange(older_, latest_);
  return latest_.time;
}

uint64_t Clock::nanoseconds(uint64_t ticks) const {
  if (kind_ != abi::Clock::counter) return ticks;
  constexpr double years = 1e17; // Keeps a garbled count within an integer's range.
  const double since =
      static_cast<double>(static_cast<int64_t>(ticks - latest_.ticks)) * nanoseconds_per_tick_;
  return latest_.time + static_cast<int64_t>(since > years ? years : since < -years ? -years : since);
}

} // namespace tracer::recorder
