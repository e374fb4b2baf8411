// Why a process can't be attached to, and what to do about it.
#pragma once

#include "recorder/inject/stopped_thread.h"

namespace tracer::recorder {

/// Fails if the runtime can't work in this thread, or would get it killed. `force` takes the user's word for
/// seccomp filters that we may not read.
void check_attachable(const StoppedThread& thread, bool force);

/// Fails if its cgroup is frozen, where a borrowed thread would never return.
void check_not_frozen(uint32_t pid);

/// Fails if another process has its memory, as after `clone` with CLONE_VM. That would run on while the code
/// is changed, and would share a thread's buffer.
void check_has_own_memory(uint32_t pid);

} // namespace tracer::recorder
