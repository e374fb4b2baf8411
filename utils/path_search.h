#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tracer {

/// The executable file that a shell would run for `name`. A name with a slash is not searched for.
std::optional<std::string> find_in_path(std::string_view name);

} // namespace tracer
