#pragma once

#include "analysis/timeline.h"
#include "views/web/function_list.h"

namespace tracer::views::web {

/// Reads the first trace again, and writes its timeline.
void write_timeline(Output& out, const Subject& subject, const FunctionList& functions,
                    const analysis::TimelineLimits& limits, Notes& notes);

} // namespace tracer::views::web
