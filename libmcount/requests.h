#pragma once

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Installs the handlers for `record --signal`. Calls the C library.
void handle_request_signals();

} // namespace tracer::runtime

#pragma GCC visibility pop
