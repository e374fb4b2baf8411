// The options for probes, watches and the kernel.
#pragma once

#include "cmds/cli/options.h"
#include "recorder/session/recording.h"
#include "utils/pager.h"

namespace tracer::cmds {

void declare_event_options(cli::Options& options, recorder::RecordOptions& record, bool& lists_events);
/// --kernel-full and --kernel-only, which choose among what was recorded.
void declare_kernel_filters(cli::Options& options, select::FilterOptions& filters);

/// Once all options are known, and the program.
void check_event_options(const recorder::RecordOptions& record, const recorder::Program& program);

/// For --list-event: the probes of the program and of the libraries that it needs, and the kernel's
/// tracepoints. Returns the exit status.
int list_events(recorder::ProgramOptions options, const Display& display);

} // namespace tracer::cmds
