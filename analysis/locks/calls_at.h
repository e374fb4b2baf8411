// What threads were doing at given times, whatever the filters say.
#pragma once

#include "analysis/trace_view.h"

namespace tracer::analysis {

/// The innermost few of some open calls, without events and the standard libraries' inner functions.
struct CallPath {
  static constexpr size_t longest = 5;

  std::vector<trace::FunctionId> functions; ///< Outermost first.
  bool has_more_callers = false;
  // Of the innermost one.
  uint64_t start = 0;
  uint32_t depth = 0;
};

struct CallsQuery {
  trace::ThreadId thread;
  uint64_t start;
  uint64_t end;
  CallPath*
      answer; ///< Gets the calls that were open in the middle of that time, and for half of it at least.
};

/// Reads each thread once.
void find_calls_at(TraceView& view, std::vector<CallsQuery> queries);

} // namespace tracer::analysis
