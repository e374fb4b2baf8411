// Holds what the kernel has done for one thread until its calls have caught up with that.
#pragma once

#include "recorder/drain/thread_output.h"
#include "recorder/kernel/kernel_stack.h"

#include <deque>

namespace tracer::recorder {

class KernelCalls {
public:
  KernelCalls(const OutputStages& stages, ThreadOutput& output) : stages_(stages), output_(output) {}

  /// In order of time.
  void add(KernelStep step) { steps_.push_back(std::move(step)); }
  /// UINT64_MAX if there is none.
  uint64_t next_time() const { return steps_.empty() ? UINT64_MAX : steps_.front().time; }

  void write_next(bool is_in_traced_call) {
    const KernelStep step = std::move(steps_.front());
    steps_.pop_front();
    const uint32_t depth = output_.kernel_depth();
    switch (step.kind) {
    case KernelStep::Kind::enter:
      if (step.depth != depth + 1 || (depth == 0 && !is_programs_time(step.time))) return;
      return output_.enter_kernel(
          stages_.functions.kernel_function(step.address, step.name,
                                            depth == 0 && (step.is_interrupt || !is_in_traced_call)),
          step.time);
    case KernelStep::Kind::leave:
    case KernelStep::Kind::lost_exit:
      if (step.depth != depth) return;
      return output_.leave_kernel(depth - 1, step.time,
                                  step.kind == KernelStep::Kind::leave ? trace::Ending::returned
                                                                       : trace::Ending::unknown);
    case KernelStep::Kind::event:
      if (is_programs_time(step.time))
        output_.add(Instant{step.time, trace::PseudoKind::probe, step.name, step.text});
      return;
    }
  }

private:
  /// False in a wait for the recorder, and in any gap.
  bool is_programs_time(uint64_t time) const {
    return time >= output_.last_time() && !output_.is_in_wait_or_gap() && stages_.tracing.is_on(time);
  }

  const OutputStages& stages_;
  ThreadOutput& output_;
  std::deque<KernelStep> steps_;
};

} // namespace tracer::recorder
