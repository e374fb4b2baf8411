// Why a process can't be attached to, and what to do about it.
#pragma once

#include "recorder/inject/stopped_thread.h"

namespace tracer::recorder {

/// Fails if the runtime can't work in this process, or would get it killed. `force` takes the user's word
/// for seccomp filters that we may not read.
void check_attachable(const StoppedThread& thread, bool force);

} // namespace tracer::recorder
