// For what would change or end the recorder if it did that itself.
#pragma once

#include <cstdint>
#include <functional>

namespace tracer::recorder {

/// Runs `attempt` in a child process that shares our descriptors, and waits. It must not allocate. False also
/// if the child is killed, or can't be started.
bool succeeds_in_child(const std::function<bool()>& attempt);

/// How many seccomp filters we have, as in a container. Zero unless they let a process read its own memory
/// with `process_vm_readv`.
uint32_t try_seccomp_filters();

} // namespace tracer::recorder
