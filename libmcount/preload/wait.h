// Tells the recorder of children that a signal ended. Only the parent that waits for one learns of that.
#pragma once

#include <signal.h>

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// For the result and the status of `wait4` and its kin. `status` is read only if a child was found.
void after_wait(long child, const int& status);
/// For a `waitid` that has succeeded.
void after_waitid(const siginfo_t& info, int options);
/// For the result of `system` or `pclose`.
void after_command(int status);

} // namespace tracer::runtime

#pragma GCC visibility pop
