#include "recorder/drain/last_moments.h"

#include "recorder/modules/blocking_calls.h"
#include "trace/process_end.h"

#include <algorithm>
#include <tuple>

namespace tracer::recorder {
namespace {

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

} // namespace

bool LastMoments::is_exiting() const {
  return is_one_of(innermost_name, {"exit", "_exit", "_Exit", "quick_exit"});
}

bool LastMoments::is_raising() const {
  return is_one_of(innermost_name, {"abort", "raise", "__assert_fail", "__stack_chk_fail", "std::terminate"});
}

/// The kernel's order of events gives the crashed thread away. It wakes the others, and sleeps until each has
/// gone to sleep again. Then it dumps core, if it may, and only after that are they woken for the last time.
void sort_by_suspicion(std::vector<LastMoments>& threads, uint32_t signal) {
  const bool is_crash = trace::is_crash(signal);
  std::ranges::sort(threads, {}, [&](const LastMoments& thread) {
    const uint64_t wake = is_crash ? thread.switches.wake : 0;
    return std::tuple(!thread.is_raising(), is_blocking_call(thread.innermost_name), wake,
                      ~thread.last_event);
  });
}

} // namespace tracer::recorder
