// The desk's part of `record --remote`.
#pragma once

#include "recorder/session/recording.h"

namespace tracer::recorder::remote {

// `program` is from `deploy_program`.

/// As `recorder::record`. Once the program runs, a lost link is no error but an `Outcome::failure`.
Outcome record_on_board(const Program& program, const RecordOptions& options, TraceFile& file);

struct Started {
  uint32_t pid = 0;
  std::optional<ExitStatus> status; ///< If it has ended already.
  Outcome findings;                 ///< What the planner has to say.
  bool has_sites = false;           ///< Whether anything was found to trace.
};

/// Stays until the program has loaded its code, and then leaves the recording to the board.
Started start_in_background(const Program& program, const RecordOptions& options);

} // namespace tracer::recorder::remote
