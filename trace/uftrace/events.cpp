#include "trace/uftrace/events.h"

#include "binary/demangle.h"
#include "binary/values/literals.h"
#include "trace/format.h"
#include "trace/readings.h"

#include <fmt/format.h>

namespace tracer::trace::uftrace {
namespace {

// The numbers of uftrace's own events: ten for `read=`, and then these two.
constexpr uint64_t first_reading = 100'001;
constexpr uint64_t cpu_change = 100'011;
constexpr uint64_t variable_change = 100'012;

/// The readings of memory and faults come before their differences. Each counter's is followed by its own.
std::optional<DecodedEvent> decode_reading(uint64_t index, Bytes data) {
  const bool is_difference = index < 4 ? index >= 2 : index % 2 == 1;
  const ReadSource& source = read_sources[index < 4 ? index % 2 : index / 2];
  if (data.size() != source.size() * sizeof(int64_t)) return std::nullopt;
  std::vector<std::optional<int64_t>> values;
  for (ByteReader reader(data); !reader.at_end();) values.emplace_back(reader.read<int64_t>());
  return DecodedEvent{is_difference ? PseudoKind::diff : PseudoKind::read, source.name,
                      reading_text(source, values, is_difference)};
}

} // namespace

/// Lines are `EVENT: NUMBER PROVIDER:NAME`.
EventDecoder::EventDecoder(const Folder& folder) : word_size_(folder.word_size()) {
  const std::string file = folder.text("events.txt");
  for (std::string_view text = file; !text.empty() && probes_.size() < format::max_notes;) {
    std::string_view line = take_until(text, '\n');
    if (take_until(line, ' ') != "EVENT:") continue;
    if (const auto number = leading_number(take_until(line, ' '))) probes_[*number] = line;
  }
}

std::optional<DecodedEvent> EventDecoder::decode(uint64_t number, Bytes data, const Image& image,
                                                 uint64_t time) const {
  if (number >= first_reading && number < cpu_change) return decode_reading(number - first_reading, data);
  if (number == cpu_change && data.size() == sizeof(int32_t))
    return DecodedEvent{PseudoKind::watch, "cpu", fmt::format("cpu={}", ByteReader(data).read<int32_t>())};
  if (number == variable_change) return decode_variable(data, image, time);
  const auto probe = probes_.find(number);
  if (probe == probes_.end()) return std::nullopt;
  return DecodedEvent{PseudoKind::probe, probe->second, ""};
}

/// Its address, and then its bytes.
std::optional<DecodedEvent> EventDecoder::decode_variable(Bytes data, const Image& image,
                                                          uint64_t time) const {
  if (data.size() <= word_size_ || data.size() > word_size_ + sizeof(uint64_t)) return std::nullopt;
  ByteReader reader(data);
  const uint64_t address = word_size_ == 8 ? reader.u64() : reader.u32();
  const Mapping* mapping = image.find(address, time);
  const std::string_view symbol = mapping ? mapping->module->variable_at(address - mapping->start) : "";
  std::string text =
      symbol.empty() ? fmt::format("{:#x}", address) : binary::demangle(symbol, binary::Demangle::simple);
  values::append_integer(text += '=', as_text(reader.rest()), true);
  return DecodedEvent{PseudoKind::watch, "var", std::move(text)};
}

} // namespace tracer::trace::uftrace
