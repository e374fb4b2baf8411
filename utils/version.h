#pragma once

#include <string_view>

namespace tracer {

inline constexpr std::string_view version = "0.1.0";

} // namespace tracer
