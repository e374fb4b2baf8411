#pragma once

#include <string_view>

namespace tracer {

/// Of the tool, as `--version`, traces and exports state it. The format has its own: see format.h.
inline constexpr std::string_view version = "0.2.0";

} // namespace tracer
