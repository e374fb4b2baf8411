#include "recorder/modules/reading_label.h"

#include "binary/values/printer.h"

#include <algorithm>
#include <bit>

namespace tracer::recorder {
namespace {

bool is_number_format(values::Type::Kind kind, uint8_t size) {
  const bool is_integer = kind >= values::Type::signed_integer && kind <= values::Type::boolean;
  return (is_integer || (kind == values::Type::real && size >= 4)) && std::has_single_bit(size) && size <= 8;
}

} // namespace

abi::Label make_label(std::span<const ValueFormat> formats, std::string_view name) {
  std::string bytes(1, static_cast<char>(formats.size()));
  for (const ValueFormat format : formats)
    bytes.append({static_cast<char>(format.kind), static_cast<char>(format.size)});
  abi::Label label = {};
  bytes.append(name.substr(0, sizeof label.bytes - bytes.size()));
  label.size = static_cast<uint8_t>(bytes.size());
  std::ranges::copy(bytes, label.bytes);
  return label;
}

std::optional<LabelledValues> read_label(std::string_view label,
                                         std::span<const std::optional<int64_t>> values) {
  const size_t count = label.empty() ? 0 : static_cast<uint8_t>(label[0]);
  if (count > values.size() || label.size() <= 1 + 2 * count) return std::nullopt;
  values::Layout layout{.word_size = sizeof(uint64_t)};
  for (size_t i = 0; i < count; i++) {
    const auto kind = static_cast<values::Type::Kind>(label[1 + 2 * i]);
    const auto size = static_cast<uint8_t>(label[2 + 2 * i]);
    values::Value& value = layout.values.emplace_back();
    if (!values[i] || !is_number_format(kind, size)) continue;
    value.type = &values::scalar_type(kind, size);
    for (uint32_t byte = 0; byte < size; byte++)
      value.bytes.push_back({values::Place::constant, static_cast<uint8_t>(*values[i] >> 8 * byte)});
  }
  LabelledValues result{label.substr(1 + 2 * count), ""};
  values::print(result.text, layout, {}, [](uint64_t) { return std::string_view(); });
  return result;
}

} // namespace tracer::recorder
