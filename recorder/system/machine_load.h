// The figures about the machine and the program that `info` shows, under uftrace's names.
#pragma once

#include "trace/model.h"

namespace tracer::recorder {

std::vector<trace::Property> describe_machine();

/// Of our children that have been reaped.
std::vector<trace::Property> describe_usage();

/// Waits for the end of a child that works for us, and keeps it out of those figures. Returns its status, or
/// -1.
int reap_own_process(int pid);

} // namespace tracer::recorder
