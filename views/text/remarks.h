// How a call opened or ended, in the words that people read. Empty for the usual way.
#pragma once

#include "trace/model.h"

#include <string_view>

namespace tracer::views {

inline std::string_view remark_on(trace::Opening opening) {
  constexpr std::string_view remarks[] = {"", "resumed", "inherited", "entered earlier"};
  return remarks[static_cast<size_t>(opening)];
}

inline std::string_view remark_on(trace::Ending ending) {
  constexpr std::string_view remarks[] = {"", "unwound", "suspended", "still running", "exit unknown"};
  return remarks[static_cast<size_t>(ending)];
}

} // namespace tracer::views
