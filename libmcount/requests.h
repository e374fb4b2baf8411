#pragma once

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// The handler for `record --signal`.
void take_request_signal(int signal);

} // namespace tracer::runtime

#pragma GCC visibility pop
