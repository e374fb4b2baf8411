// This process's end of abi/channel.h. `send` and `ask` return false if the recorder is gone.
#pragma once

#include "libmcount/system.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

bool send(const abi::Message& message, const ProcessLock&);

/// Sends a request, waits for the answer, and carries out its orders.
bool ask(const abi::Message& request, const ProcessLock&);

/// How many answers it has had since the exec. A forked child goes on from its parent's count.
uint32_t answer_count();

void fetch_pending_orders(const Uninterrupted& uninterrupted);

} // namespace tracer::runtime

#pragma GCC visibility pop
