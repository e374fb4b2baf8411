#pragma once

#include "recorder/system/target.h"

namespace tracer::recorder {

/// A process on this machine: one that is running already, or a child of ours. If that is a static program,
/// or starts one, it gets the runtime by ptrace. `before_exec` runs in the child.
std::unique_ptr<Target> make_local_target(SharedMemory& memory, const Program& program,
                                          std::function<void()> before_exec = {});

} // namespace tracer::recorder
