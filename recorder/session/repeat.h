// --repeat: several runs of a program in one trace.
#pragma once

#include "recorder/session/recording.h"

namespace tracer::recorder {

/// `record`, or its like for a board.
using RecordFunction = Outcome (*)(const Program&, const RecordOptions&, TraceFile&);

inline constexpr uint32_t most_runs = 1000;

/// Stops after a run that fails, or during which we were asked to stop. The outcome has the totals of all
/// runs, and the status of the last.
Outcome record_runs(RecordFunction record, const Program& program, RecordOptions options, TraceFile& file,
                    uint32_t runs);

} // namespace tracer::recorder
