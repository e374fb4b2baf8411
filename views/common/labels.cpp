#include "views/common/labels.h"

#include "utils/text.h"

#include <fmt/format.h>

namespace tracer::views {

std::string program_name(const trace::Catalog& catalog) {
  const std::vector<std::string>& words = catalog.session.command_line;
  const std::string_view name = words.empty() ? "" : file_name(words.front());
  return std::string(name.empty() ? "program" : name);
}

std::string function_label(const analysis::TraceView& view, trace::FunctionId function) {
  const std::string& name = view.functions().name(function);
  const std::string source = view.shown_source_line(function);
  return source.empty() ? name : fmt::format("{} [{}]", name, source);
}

std::string abbreviate(std::string_view text, size_t limit) {
  size_t characters = 0;
  size_t kept = 0;
  for (size_t offset = 0; offset < text.size(); ++offset) {
    const bool continues_character = (text[offset] & 0xc0) == 0x80;
    if (continues_character) continue;
    if (characters + 2 == limit) kept = offset;
    if (++characters > limit) return kept == 0 ? "" : std::string(text.substr(0, kept)) + "..";
  }
  return std::string(text);
}

std::string_view drop_outer_scopes(std::string_view name, size_t limit) {
  while (name.size() > limit && name.find("::") < name.find_first_of("<( "))
    name.remove_prefix(name.find("::") + 2);
  return name;
}

} // namespace tracer::views
