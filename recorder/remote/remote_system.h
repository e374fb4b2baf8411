#pragma once

#include "recorder/system/debugger.h"
#include "recorder/system/system.h"

namespace tracer::recorder::remote {

/// The board of a program from `deploy_program`. Once the program runs, a lost link is no error but a
/// `failure`. `debugger` may be null.
std::unique_ptr<System> remote_system(const Program& program, Debugger* debugger);

} // namespace tracer::recorder::remote
