// The files of page/, which are part of the program.
#pragma once

#include <string_view>

namespace tracer::views::web {

/// All of the page but its scripts and its data, which go at its end.
std::string_view markup();
std::string_view scripts();

} // namespace tracer::views::web
