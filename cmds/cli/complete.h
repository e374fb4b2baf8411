// What the scripts in packaging/completions/ offer: one candidate a line, with any description after a tab.
// Where there is none, they complete file names.
#pragma once

#include "cmds/cli/command.h"

#include <string>
#include <vector>

namespace tracer::cli {

std::string complete_command(const std::vector<CommandInfo>& commands, std::string_view typed);

/// `words` are those after the command's name. The last is being typed, and may be empty.
std::string complete_options(const Options& options, const std::vector<std::string>& words);

} // namespace tracer::cli
