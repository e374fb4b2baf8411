// The calls that were made from each line of source, in a trace that has call sites.
#pragma once

#include "analysis/trace_view.h"

#include <map>
#include <set>

namespace tracer::analysis {

struct CallLine {
  uint64_t calls = 0;
  uint64_t total_time = 0; ///< During which one of them was open, so recursion counts once.
  std::set<trace::FunctionId> callees;
};

/// By `file:line`.
using CallLines = std::map<std::string, CallLine, std::less<>>;

/// Reads the whole view. `located` are its functions, with source lines.
CallLines gather_call_lines(TraceView& view, const Functions& located);

} // namespace tracer::analysis
