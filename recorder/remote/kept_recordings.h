// The recordings that were left on a board, as the desk reaches them later.
#pragma once

#include "recorder/remote/board.h"

namespace tracer::recorder::remote {

/// Each with its PID.
std::string describe_each(const std::vector<KeptTrace>& traces);

/// As the other `send_request`. With a `pid` of zero, it is for the one recording that is under way there.
void send_request(Board& board, uint32_t pid, abi::Request request);

struct Collected {
  KeptTrace trace;
  std::vector<KeptTrace> others;
  uint64_t bytes = 0;
  bool has_calls = false;
  bool has_names = false; ///< Only the desk that started it has those.
  std::optional<trace::SessionEnd> end;
};

/// Copies the trace of the program with this `pid`, or with zero the newest. It stays on the board too.
/// `stops` ends its recording first.
Collected collect(Board& board, uint32_t pid, bool stops, TraceFile& file);

} // namespace tracer::recorder::remote
