// `tracer report --locks`.
#pragma once

#include "cmds/report/options.h"
#include "utils/pager.h"

namespace tracer::cmds {

void report_locks(const ReportOptions& options, const Display& display);

} // namespace tracer::cmds
