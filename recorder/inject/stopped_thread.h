// One thread under ptrace.
#pragma once

#include "recorder/inject/registers.h"

#include <chrono>

namespace tracer::recorder {

/// Why a thread that we have seized is stopped.
struct ThreadStop {
  enum class Kind : uint8_t { gone, interrupt, job_control, signal, system_call, exec, vfork };

  Kind kind = Kind::gone;
  int signal = 0; ///< The one that it was about to get, which must be passed on.
};

/// Nothing while it runs. A stop is left for the next call to find as well, since the kernel would lose its
/// signal if we were killed after taking it.
std::optional<ThreadStop> find_stop(uint32_t tid);
/// The same, but waits that long for one.
std::optional<ThreadStop> await_stop(uint32_t tid, std::chrono::milliseconds patience);

/// See partial_write.h.
struct PartialWrite {
  uint64_t call_number;
  uint64_t descriptor;
  uint64_t finisher = 0; ///< Zero until the process is known to have the runtime.
};

struct StoppedThread {
  uint32_t tid;
  ThreadStop stop;
  Registers registers;
  /// What they were before `hide_interruption` changed them.
  std::optional<Registers> interrupted = std::nullopt;
  std::optional<PartialWrite> partial_write = std::nullopt;

  uint64_t signal_mask() const;
};

} // namespace tracer::recorder
