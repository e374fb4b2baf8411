#pragma once

#include "cmds/cli/command.h"

#include <vector>

namespace tracer::cmds {

/// In the order that `tracer --help` lists them.
std::vector<cli::CommandInfo> all_commands();

} // namespace tracer::cmds
