#pragma once

#include "recorder/system/debugger.h"
#include "recorder/system/host.h"
#include "recorder/system/target.h"

namespace tracer::recorder::remote {

/// The board of a program from `deploy_program`, and the program on it. Once the program runs, a lost link is
/// no error but a `failure`. `debugger` may be null.
std::pair<std::unique_ptr<Host>, std::unique_ptr<Target>> host_and_target(const Program& program,
                                                                          Debugger* debugger);

} // namespace tracer::recorder::remote
