#pragma once

#include "cmds/cli/options.h"
#include "recorder/system/program.h"

namespace tracer::cmds {

/// --remote, and how to get there.
void declare_remote_options(cli::Options& options, recorder::RemoteOptions& remote);
/// Fails if one that needs --remote came without it.
void check_remote_options(const recorder::RemoteOptions& remote);

} // namespace tracer::cmds
