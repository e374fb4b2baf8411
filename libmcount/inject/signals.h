#pragma once

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Sets the handlers for `record --signal`. A static program may have no `sigaction` to do that.
void handle_request_signals();

} // namespace tracer::runtime

#pragma GCC visibility pop
