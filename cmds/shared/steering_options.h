#pragma once

#include "cmds/cli/options.h"
#include "recorder/session/recording.h"

namespace tracer::cmds {

/// --ring, --cull, --clock, --signal and the limits.
void declare_steering_options(cli::Options& options, recorder::RecordOptions& record);

/// Throws a `cli::UsageError` for options that contradict each other.
void check_steering_options(const recorder::RecordOptions& record);

} // namespace tracer::cmds
