#pragma once

#include "analysis/statistics.h"

namespace tracer::analysis {

/// Reads the view again, and fills in `Row::period`. The rows must be by function.
void add_periods(TraceView& view, std::vector<Row>& rows);

} // namespace tracer::analysis
