// The figures about the machine and the program that `info` shows, under uftrace's names.
#pragma once

#include "trace/model.h"

namespace tracer::recorder {

std::vector<trace::Property> describe_machine();

/// Of our children that have been reaped.
std::vector<trace::Property> describe_usage();

} // namespace tracer::recorder
