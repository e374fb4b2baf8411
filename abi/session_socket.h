// The recorder's abstract datagram socket, for a process that its user or its namespaces set apart from the
// recorder. Anyone can write to it, so a request must have the key from the session's address.
#pragma once

#include <stdint.h>

namespace tracer::abi {

struct SocketRequest {
  uint64_t key;
  uint64_t tid; ///< As the thread's own PID namespace has it.
};

/// The reply, as the recorder's PID namespace has them. It comes with a descriptor of the memfd, if any.
struct TaskIds {
  uint32_t pid;
  uint32_t tid;
  uint32_t parent_pid;
};

} // namespace tracer::abi
