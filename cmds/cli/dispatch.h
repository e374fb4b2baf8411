#pragma once

#include "cmds/cli/command.h"

#include <string>
#include <vector>

namespace tracer::cli {

/// Runs the command that `words` (argv without its first) ask for, prints any error, and returns the status.
int dispatch(const std::vector<CommandInfo>& commands, std::string_view version,
             std::vector<std::string> words);

} // namespace tracer::cli
