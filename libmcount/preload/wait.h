// Tells the recorder of children that a signal ended. Only the parent that waits for one learns of that.
#pragma once

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// For the result of `system` or `pclose`.
void after_command(int status);

} // namespace tracer::runtime

#pragma GCC visibility pop
