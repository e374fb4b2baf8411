#include "trace/select/suggestions.h"

#include "utils/text.h"

#include <algorithm>

namespace tracer::select {
namespace {

constexpr size_t most_suggestions = 3;

std::string_view last_component(std::string_view name) {
  const size_t separator = name.rfind("::");
  return separator == std::string_view::npos ? name : name.substr(separator + 2);
}

} // namespace

std::string suggest(std::string_view typed, std::vector<std::string> names) {
  std::ranges::sort(names,
                    [](auto& a, auto& b) { return a.size() != b.size() ? a.size() < b.size() : a < b; });
  names.erase(std::unique(names.begin(), names.end()), names.end());

  std::vector<std::string> found;
  const auto add_where = [&](auto is_near) {
    for (const std::string& name : names)
      if (found.size() < most_suggestions && is_near(name) && std::ranges::count(found, name) == 0)
        found.push_back(name);
  };
  const auto add_equal = [&](const std::vector<std::string>& words, auto part_of) {
    for (const std::string& word : words) add_where([&](auto& name) { return part_of(name) == word; });
  };

  std::vector<std::string> last_components;
  last_components.reserve(names.size());
  for (const std::string& name : names) last_components.emplace_back(last_component(name));
  add_equal({std::string(last_component(typed))}, last_component);
  add_equal(nearest_words(typed, names, most_suggestions), std::identity());
  add_equal(nearest_words(typed, last_components, most_suggestions), last_component);
  add_where(
      [part = lowercase(typed)](auto& name) { return lowercase(name).find(part) != std::string::npos; });
  return found.empty() ? "" : "; did you mean " + list_alternatives(found) + "?";
}

} // namespace tracer::select
