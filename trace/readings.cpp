#include "trace/readings.h"

#include "utils/error.h"
#include "utils/text.h"

namespace tracer::trace {

const ReadSource& read_source_named(std::string_view name) {
  std::vector<std::string> names;
  for (const ReadSource& source : read_sources) {
    if (source.name == name) return source;
    names.emplace_back(source.name);
  }
  fail("'{}' can't be read: choose {}", name, list_alternatives(names));
}

std::string reading_text(const ReadSource& source, std::span<const std::optional<int64_t>> values,
                         bool is_difference) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < source.size(); i++)
    if (values[i])
      parts.push_back(fmt::format("{}={}{}{}", source.fields[i], is_difference && *values[i] >= 0 ? "+" : "",
                                  *values[i], source.unit));
  if (is_difference && !source.ratio.empty() && values[0] > 0 && values[1]) {
    const double share = static_cast<double>(*values[1]) / static_cast<double>(*values[0]);
    parts.push_back(source.first == abi::cycles ? fmt::format("{}={:.2f}", source.ratio, share)
                                                : fmt::format("{}={:.2f}%", source.ratio, 100 - 100 * share));
  }
  return join(parts, " ");
}

} // namespace tracer::trace
