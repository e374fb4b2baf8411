// This process's end of utils/abi/channel.h. Both functions return false if the recorder is gone.
#pragma once

#include "libmcount/system.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

bool send(const abi::Message& message, const ProcessLock&);

/// Sends a request, waits for the answer, and carries out its orders.
bool ask(const abi::Message& request, const ProcessLock&);

} // namespace tracer::runtime

#pragma GCC visibility pop
