// How calls open and end, in the words of the exports. Scripts rely on them.
#pragma once

#include "trace/model.h"

#include <string_view>

namespace tracer::views {

inline std::string_view keyword(trace::Opening opening) {
  constexpr std::string_view keywords[] = {"called", "resumed", "inherited", "start_unknown"};
  return keywords[static_cast<size_t>(opening)];
}

inline std::string_view keyword(trace::Ending ending) {
  constexpr std::string_view keywords[] = {"returned", "unwound", "suspended", "still_running", "unknown"};
  return keywords[static_cast<size_t>(ending)];
}

} // namespace tracer::views
