// What the user is told about a recording, on standard error.
#pragma once

#include "recorder/session/recording.h"

namespace tracer::recorder {

void announce_emulator(const Program& program);

/// Crashes and the calls that they ended, what was left out, and filters that matched nothing.
void print_problems(const Program& program, const Outcome& outcome);

/// If no call was traced and nothing else has said why.
void explain_empty_trace(const Program& program, const RecordOptions& options, const Outcome& outcome);

/// The totals, and the next command.
void print_totals(const Outcome& outcome, const std::string& path);

} // namespace tracer::recorder
