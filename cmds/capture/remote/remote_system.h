#pragma once

#include "cmds/capture/system.h"

namespace tracer::capture::remote {

/// The board of a program from `deploy_program`. Once the program runs, a lost link is no error but a
/// `failure`.
std::unique_ptr<System> remote_system(const Program& program);

} // namespace tracer::capture::remote
