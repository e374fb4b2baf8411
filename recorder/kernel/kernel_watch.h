// What the kernel does for the program: system calls, page faults, interrupts, the functions beneath those,
// and tracepoints.
#pragma once

#include "abi/session.h"
#include "recorder/kernel/kernel_options.h"
#include "recorder/kernel/kernel_stack.h"
#include "trace/model.h"

#include <memory>

namespace tracer::recorder {

class KernelWatch {
public:
  /// Traces nothing yet. It starts a process, so make it before the program's. Fails with the cause and the
  /// cure.
  KernelWatch(const KernelOptions& options, abi::SystemClock clock);
  ~KernelWatch();

  /// Begins with the threads of this process, and goes on with all that they start.
  void follow(uint32_t pid);
  /// The steps before `horizon` that no earlier call has given. Each task's are in
  /// order.
  std::vector<KernelStep> collect(uint64_t horizon);
  /// What those steps have lacked.
  std::vector<trace::LeftOut> omissions() const;

private:
  class Session;
  std::unique_ptr<Session> session_;
};

} // namespace tracer::recorder
