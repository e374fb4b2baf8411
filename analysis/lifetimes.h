#pragma once

#include "analysis/statistics.h"

namespace tracer::analysis {

/// A row for each thread. Its total time is from its first event to its last, and its self time is that less
/// its schedule events. Only --tid and -r apply.
std::vector<Row> gather_lifetimes(TraceView& view);

} // namespace tracer::analysis
