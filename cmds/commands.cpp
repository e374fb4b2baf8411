#include "cmds/commands.h"

namespace tracer::cmds {

// Each is defined in the file or folder of its name.

std::vector<cli::CommandInfo> all_commands() { return {}; }

} // namespace tracer::cmds
