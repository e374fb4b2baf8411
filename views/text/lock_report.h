// The output of `tracer report --locks`.
#pragma once

#include "analysis/locks/lock_statistics.h"
#include "views/text/record_writer.h"

namespace tracer::views {

void print_lock_report(const analysis::TraceView& view, const std::vector<analysis::LockRow>& rows,
                       TableFormat format, Output& out, bool color);

/// As lines that start with `#`. Nothing if there are none.
void print_deadlocks(analysis::TraceView& view, Output& out);

} // namespace tracer::views
