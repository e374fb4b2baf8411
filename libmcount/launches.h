// Notes each program that is started, until its own runtime turns up. The recorder names those that are left.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

// Only the file's name counts, since the C library may be the one that searches PATH.

void expect_launch(const char* path);
/// The program has joined the session, or couldn't be started. False if it wasn't expected.
bool settle_launch(const char* path);

} // namespace tracer::runtime

#pragma GCC visibility pop
