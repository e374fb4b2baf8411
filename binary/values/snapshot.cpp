#include "binary/values/snapshot.h"

namespace tracer::values {

std::string_view Snapshot::load(const Layout& layout, std::string_view output) {
  using abi::Source;
  regions_.clear();
  format_arguments_ = {};
  word_size_ = layout.word_size;
  uint64_t variables[abi::variable_count] = {};
  for (const abi::Step& step : layout.steps) {
    if (output.empty()) break;
    const std::string_view bytes = take_bytes_of(step, output);
    const auto offset = static_cast<uint64_t>(step.offset);
    if (step.source >= Source::pointee && step.source <= Source::counted_string)
      regions_.push_back({Source::pointee, variables[step.pointer] + offset, bytes});
    else if (step.source == Source::format_arguments || step.source == Source::listed_arguments)
      format_arguments_ = bytes;
    else if (!step.is_of_future())
      regions_.push_back({step.source, offset, bytes});
    if (step.target != abi::unused_variable)
      variables[step.target] = bytes.size() == word_size_ ? number_in(bytes) : 0;
  }
  return output;
}

std::optional<uint8_t> Snapshot::byte_at(Place place) const {
  if (!place) return std::nullopt;
  if (place.space == Place::constant) return static_cast<uint8_t>(place.index);
  for (const Region& region : regions_) {
    const uint64_t offset = static_cast<uint64_t>(place.index) - region.start;
    if (region.source == source_of(place.space) && offset < region.bytes.size())
      return static_cast<uint8_t>(region.bytes[offset] & (place.is_lowest_bit ? 1 : 0xff));
  }
  return std::nullopt;
}

std::optional<std::string_view> Snapshot::memory_at(uint64_t address) const {
  std::optional<std::string_view> longest;
  for (const Region& region : regions_) {
    const uint64_t offset = address - region.start;
    if (region.source != abi::Source::pointee || (offset != 0 && offset >= region.bytes.size())) continue;
    if (!longest || region.bytes.size() - offset > longest->size()) longest = region.bytes.substr(offset);
  }
  return longest;
}

} // namespace tracer::values
