#include "trace/readings.h"

#include "utils/error.h"
#include "utils/text.h"

#include <fmt/compile.h>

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
  std::array<char, 256> text; // NOLINT: written before it is read. Each field takes under 50 bytes.
  char* end = text.data();
  for (size_t i = 0; i < source.size(); i++)
    if (const std::optional<int64_t>& value = values[i])
      end = fmt::format_to(end, FMT_COMPILE("{}={}{}{} "), source.fields[i],
                           is_difference && *value >= 0 ? "+" : "", *value, source.unit);
  if (is_difference && !source.ratio.empty() && values[0] > 0 && values[1]) {
    const double share = static_cast<double>(*values[1]) / static_cast<double>(*values[0]);
    end = source.first == abi::cycles ? fmt::format_to(end, "{}={:.2f} ", source.ratio, share)
                                      : fmt::format_to(end, "{}={:.2f}% ", source.ratio, 100 - 100 * share);
  }
  return {text.data(), end - (end != text.data())};
}

} // namespace tracer::trace
