// Why a process can't be attached to, and what to do about it.
#pragma once

#include "recorder/inject/stopped_thread.h"

namespace tracer::recorder {

/// Fails if the runtime can't work in this thread, or would get it killed. `force` takes the user's word for
/// seccomp filters that we may not read.
void check_attachable(const StoppedThread& thread, bool force);

/// Fails if its cgroup is frozen, where a borrowed thread would never return.
void check_not_frozen(uint32_t pid);

/// The other processes that have this one's memory, as after `clone` with CLONE_VM. They would run on while
/// the code is changed, and would share a thread's buffer.
class MemorySharers {
public:
  /// It looks at every process, so this one needn't be stopped yet.
  explicit MemorySharers(uint32_t pid);
  /// Fails if any is left now that it is. By then a child of vfork has gone its own way.
  void check() const;

private:
  bool is_shared_with(uint32_t other) const;

  uint32_t tid_;
  std::vector<uint32_t> others_;
};

} // namespace tracer::recorder
