#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tracer::cmds {

/// The index of `typed` in `known`, whatever its case, and with `_` for `-`. Fails with the alternatives.
size_t find_field(std::string_view typed, const std::vector<std::string>& known);

/// Splits the value of -f into names: `a,b`, `+c` to add to `defaults`, `all` for all of `known`, or `none`.
std::vector<std::string> expand_field_list(std::string_view typed, std::string_view defaults,
                                           const std::vector<std::string>& known);

} // namespace tracer::cmds
