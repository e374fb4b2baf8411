// The words for how a call opened and ended, and for what an event is.
#pragma once

#include "trace/model.h"

#include <string_view>

namespace tracer::views {

/// For people. Empty for the usual way.
inline std::string_view remark_on(trace::Opening opening) {
  constexpr std::string_view remarks[] = {"", "resumed", "inherited", "entered earlier"};
  return remarks[static_cast<size_t>(opening)];
}

inline std::string_view remark_on(trace::Ending ending) {
  constexpr std::string_view remarks[] = {"",       "unwound", "suspended", "still running", "exit unknown",
                                          "dropped"};
  return remarks[static_cast<size_t>(ending)];
}

/// What an event or its time stands for. Empty for a function, and for the program's own marks and counters.
inline std::string_view meaning_of(trace::PseudoKind kind) {
  if (kind == trace::PseudoKind::probe) return "a probe or tracepoint was passed";
  if (kind == trace::PseudoKind::read) return "read at the start of its call";
  if (kind == trace::PseudoKind::diff) return "the change during its call";
  if (kind == trace::PseudoKind::watch) return "a new value, seen at an entry or exit";
  switch (describe(kind).time) {
  case trace::PseudoTime::off_cpu:
    return kind == trace::PseudoKind::preempted ? "ready to run, but without a CPU" : "asleep or blocked";
  case trace::PseudoTime::wait: return "waiting for the recorder: not the program's own time";
  case trace::PseudoTime::pending: return "the future waits to be polled again";
  case trace::PseudoTime::gap: return "the trace doesn't say what ran in this time";
  case trace::PseudoTime::none: break;
  }
  return "";
}

/// For exports. Scripts rely on these.
inline std::string_view keyword(trace::Opening opening) {
  constexpr std::string_view keywords[] = {"called", "resumed", "inherited", "start_unknown"};
  return keywords[static_cast<size_t>(opening)];
}

inline std::string_view keyword(trace::Ending ending) {
  constexpr std::string_view keywords[] = {"returned",      "unwound", "suspended",
                                           "still_running", "unknown", "dropped"};
  return keywords[static_cast<size_t>(ending)];
}

} // namespace tracer::views
