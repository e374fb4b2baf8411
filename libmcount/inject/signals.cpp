#include "libmcount/inject/signals.h"

#include "libmcount/requests.h"
#include "libmcount/session.h"

#include <signal.h>

extern "C" [[gnu::visibility("hidden")]] void tracer_signal_return();

namespace tracer::runtime {

void handle_request_signals() {
  struct {
    void (*handler)(int) = take_request_signal;
    unsigned long flags = SA_RESTART | SA_ONSTACK;
    void (*restorer)() = nullptr;
    uint32_t mask[2] = {};
  } action;
#ifdef __x86_64__
  // ARM's kernels have their own.
  constexpr unsigned long has_restorer = 0x04000000;
  action.flags |= has_restorer;
  action.restorer = tracer_signal_return;
#endif
  for (int signal = 1; signal < abi::signal_count; signal++)
    if (session->signal_requests[signal] != abi::Request::none)
      syscall(SYS_rt_sigaction, signal, &action, nullptr, sizeof action.mask);
}

} // namespace tracer::runtime
