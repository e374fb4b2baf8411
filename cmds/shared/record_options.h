// The part of `record` that `live` runs too.
#pragma once

#include "cmds/cli/options.h"
#include "recorder/session/recording.h"

namespace tracer::cmds {

/// The program, and every option but -d.
void declare_record_options(cli::Options& options, recorder::RecordOptions& record);

/// Checks the options and the program. Nothing has been written yet if this fails.
recorder::Program prepare_recording(const recorder::RecordOptions& record);

/// Records, and prints whatever went wrong. Fails if the trace couldn't be written to its end.
recorder::Outcome run_recording(const recorder::Program& program, const recorder::RecordOptions& record,
                                recorder::TraceFile& file);

} // namespace tracer::cmds
