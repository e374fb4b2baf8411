// Stand-ins for the system calls that a program makes by way of `syscall`. Each is beside the stand-in for
// the C library's own function, and takes the same arguments as `syscall`.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

using Syscall = long(long number, ...);

/// The C library's. A stand-in must not use the named function, which a sanitizer may intercept.
Syscall* real_syscall();

long bare_execve(long number, const char* path, char* const* arguments, char* const* environment);
long bare_execveat(long number, int folder, const char* path, char* const* arguments,
                   char* const* environment, int flags);
long bare_mlockall(long number, int flags);
long bare_prctl(long number, int option, long first, long second, long third, long fourth);
long bare_wait4(long number, int pid, int* status, int options, void* usage);
long bare_waitid(long number, int kind, unsigned id, void* info, int options, void* usage);
/// For `mmap`, and each call that can take memory away.
long bare_mapping_call(long number, uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                       uintptr_t fifth, uintptr_t sixth);

} // namespace tracer::runtime

#pragma GCC visibility pop
