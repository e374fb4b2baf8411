#pragma once

#include <string_view>

namespace tracer::recorder {

/// Whether a thread that is in the library function with this simple name is likely to be asleep.
bool is_blocking_call(std::string_view name);

} // namespace tracer::recorder
