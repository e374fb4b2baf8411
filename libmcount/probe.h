#pragma once

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Once in a session, traces many calls of an empty function, to show the recorder what a call costs.
void probe_if_wanted();

} // namespace tracer::runtime

#pragma GCC visibility pop
