#pragma once

#include "cmds/cli/command.h"

#include <string>
#include <vector>

namespace tracer::cli {

/// The text of `tracer --help`.
std::string overview(const std::vector<CommandInfo>& commands);

/// The text of `tracer COMMAND --help`.
std::string command_help(const CommandInfo& command, const Options& options);

} // namespace tracer::cli
