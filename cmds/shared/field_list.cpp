#include "cmds/shared/field_list.h"

#include "utils/error.h"
#include "utils/text.h"

#include <algorithm>

namespace tracer::cmds {

size_t find_field(std::string_view typed, const std::vector<std::string>& known) {
  std::string name = lowercase(trim(typed));
  std::ranges::replace(name, '_', '-');
  const auto found = std::ranges::find(known, name);
  if (found == known.end()) fail("there is no '{}': choose from {}", typed, list_alternatives(known));
  return static_cast<size_t>(found - known.begin());
}

std::vector<std::string> expand_field_list(std::string_view typed, std::string_view defaults,
                                           const std::vector<std::string>& known) {
  std::string list = lowercase(trim(typed));
  if (list == "none") return {};
  if (list == "all") return known;
  if (list.starts_with('+')) list = fmt::format("{},{}", defaults, list.substr(1));
  std::vector<std::string> names;
  for (const auto name : split(list, ','))
    if (std::ranges::count(names, trim(name)) == 0) names.emplace_back(trim(name));
  return names;
}

} // namespace tracer::cmds
