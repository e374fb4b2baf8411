#pragma once

#include "cmds/doctor/findings.h"
#include "recorder/remote/board.h"

namespace tracer::cmds::doctor {

void check_this_machine(Findings& findings);
void check_board(recorder::remote::Board& board, Findings& findings);

} // namespace tracer::cmds::doctor
