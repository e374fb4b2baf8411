// --fail-above.
#pragma once

#include "cmds/report/options.h"

namespace tracer::cmds {

/// Fails with the regressions, if there are any.
void check_for_regressions(analysis::TraceView& base, analysis::TraceView& other,
                           const std::vector<analysis::RowPair>& pairs, const ReportPlan& plan);

} // namespace tracer::cmds
