#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tracer::select {

/// "; did you mean a or b?" with the names that `typed` most likely stood for. Empty if none is near.
std::string suggest(std::string_view typed, std::vector<std::string> names);

} // namespace tracer::select
