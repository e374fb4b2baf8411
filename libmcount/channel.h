// This process's end of abi/channel.h. `send` and `ask` return false if tracing has stopped, or paused.
#pragma once

#include "libmcount/system.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

bool send(const abi::Message& message, const ProcessLock&);

/// Sends a request, waits for the answer, and carries out its orders.
bool ask(const abi::Message& request, const ProcessLock&);

/// Whether the process lacks an answer, for which it has given up waiting.
bool is_behind_recorder();
/// Takes the answers that it lacks.
bool catch_up_with_recorder(const ProcessLock&);

/// How many answers it has had since the exec. A forked child goes on from its parent's count.
uint32_t answer_count();

void fetch_pending_orders(const Uninterrupted& uninterrupted);

} // namespace tracer::runtime

#pragma GCC visibility pop
