// uftrace takes any of its options with any of its commands. docs/coming-from-uftrace.md lists them.
#pragma once

#include "cmds/cli/options.h"
#include "utils/terminal.h"

namespace tracer::cli {

/// If `command` is one of uftrace's, adds its remaining options, hidden. Each is either not needed, for
/// another command and ignored with a warning, or for a feature that tracer lacks and refused.
void declare_uftrace_options(Options& options, std::string_view command, Display& display);

/// Throws a `UsageError` if `word` is a command that only uftrace has.
void refuse_uftrace_command(std::string_view word);

} // namespace tracer::cli
