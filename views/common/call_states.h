// The words for how a call opened and ended.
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
  constexpr std::string_view remarks[] = {"", "unwound", "suspended", "still running", "exit unknown"};
  return remarks[static_cast<size_t>(ending)];
}

/// For exports. Scripts rely on these.
inline std::string_view keyword(trace::Opening opening) {
  constexpr std::string_view keywords[] = {"called", "resumed", "inherited", "start_unknown"};
  return keywords[static_cast<size_t>(opening)];
}

inline std::string_view keyword(trace::Ending ending) {
  constexpr std::string_view keywords[] = {"returned", "unwound", "suspended", "still_running", "unknown"};
  return keywords[static_cast<size_t>(ending)];
}

} // namespace tracer::views
