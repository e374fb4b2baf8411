#pragma once

#include "cmds/capture/remote/board.h"
#include "cmds/doctor/findings.h"

namespace tracer::cmds::doctor {

void check_this_machine(Findings& findings);
void check_board(capture::remote::Board& board, Findings& findings);

} // namespace tracer::cmds::doctor
