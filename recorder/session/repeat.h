// --repeat: several runs of a program in one trace.
#pragma once

#include "recorder/session/recording.h"

namespace tracer::recorder {

inline constexpr uint32_t most_runs = 1000;

/// Stops after a run that fails, or during which we were asked to stop. The outcome has the totals of all
/// runs, and the status of the last.
Outcome record_runs(const Program& program, RecordOptions options, TraceFile& file, uint32_t runs);

} // namespace tracer::recorder
