// Notes each program that is started, until its own runtime turns up. The recorder names those that are left.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

// Only the file's name counts, since the C library may be the one that searches PATH.

void expect_launch(const char* path);
/// The program has joined the session, or couldn't be started. False if it wasn't expected.
bool settle_launch(const char* path);

/// The path that a link in /proc leads to, for a program that is started from a descriptor.
class LinkTarget {
public:
  explicit LinkTarget(const char* link);
  /// The link to that descriptor of this process.
  explicit LinkTarget(int descriptor);

  /// Empty if it is unknown, or long.
  const char* path() const { return path_; }

private:
  void read(const char* link);

  char path_[256] = {};
};

} // namespace tracer::runtime

#pragma GCC visibility pop
