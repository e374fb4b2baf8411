// Which calls were open when a signal ended their process. The trace only says that they were still running.
#pragma once

#include "analysis/calls.h"

namespace tracer::views {

class Deaths {
public:
  explicit Deaths(const analysis::TraceView& view);

  /// The processes that died of a fault of their own.
  const std::vector<trace::ProcessEnd>& crashes() const { return crashes_; }
  /// `crashed with SIGSEGV`, or `ended by SIGSEGV` for the other threads of that process. Empty for most.
  const std::string& remark_on_thread(trace::ThreadId thread) const { return remarks_[thread]; }
  /// That if it cut the call short, and otherwise the usual words for its ending.
  std::string_view remark_on_ending(const analysis::Call& call) const;

private:
  std::vector<trace::ProcessEnd> crashes_;
  std::vector<std::string> remarks_;
  uint64_t range_end_;
};

} // namespace tracer::views
