// -S, for the commands that record.
#pragma once

#include "cmds/cli/options.h"

namespace tracer::cmds {

/// It also applies the options in the script's `# uftrace-option:` lines, so `options` must live until they
/// are parsed.
void declare_script_option(cli::Options& options, std::string& path);

} // namespace tracer::cmds
