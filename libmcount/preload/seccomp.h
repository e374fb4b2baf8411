// Keeps track of whether a seccomp filter has been added to those that the recorder has tried.
#pragma once

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Once the session is joined. An earlier program of the process may have added one unseen.
void count_seccomp_filters();
/// Before a call that may add one.
void expect_seccomp_filter();

} // namespace tracer::runtime

#pragma GCC visibility pop
