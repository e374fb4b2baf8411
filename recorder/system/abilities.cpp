#include "recorder/system/abilities.h"

#include "abi/counter.h"
#include "recorder/system/schedule.h"
#include "utils/error.h"
#include "utils/process.h"

#include <unistd.h>

#include <functional>

namespace tracer::recorder {
namespace {

/// The best of a few rounds, since any one may be interrupted.
template <typename Read>
uint64_t picoseconds_for(Read read) {
  constexpr uint64_t readings = 1000;
  uint64_t best = UINT64_MAX;
  for (int round = 0; round < 5; round++) {
    const uint64_t start = monotonic_now();
    for (uint64_t i = 0; i < readings; i++) read();
    best = std::min(best, monotonic_now() - start);
  }
  return std::max<uint64_t>(best * 1000 / readings, 1);
}

std::string failure_of(const std::function<void()>& attempt) {
  try {
    attempt();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

} // namespace

Abilities probe_abilities(Host& host) {
  return {.counter_cost_ps = usable_counter().empty() ? 0 : picoseconds_for(abi::read_counter),
          .monotonic_cost_ps = picoseconds_for(monotonic_now),
          .why_no_schedule =
              failure_of([] { const ScheduleWatch watch(getpid(), ScheduleWatch::Start::at_exec); }),
          .why_no_slots = failure_of([&] { host.memory().add_slots(); }),
          .has_procfs = !read_mappings(getpid()).empty(),
          .has_gdbserver = find_in_path("gdbserver").has_value()};
}

} // namespace tracer::recorder
