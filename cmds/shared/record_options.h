// The part of `record` that `live` runs too.
#pragma once

#include "cmds/cli/options.h"
#include "recorder/session/recording.h"
#include "recorder/system/program.h"

namespace tracer::cmds {

/// The program, and every option but -d.
void declare_record_options(cli::Options& options, recorder::RecordOptions& record);

/// Checks the options and the program, and fits those to this. Nothing has been written yet if this fails.
recorder::Program prepare_recording(recorder::RecordOptions& record);

/// Records, and prints whatever went wrong. Fails if the trace couldn't be written to its end.
recorder::Outcome run_recording(const recorder::Program& program, const recorder::RecordOptions& record,
                                recorder::TraceFile& file);

/// --remote, and how to get there.
void declare_remote_options(cli::Options& options, recorder::RemoteOptions& remote);
/// Fails if one that needs --remote came without it.
void check_remote_options(const recorder::RemoteOptions& remote);

} // namespace tracer::cmds
