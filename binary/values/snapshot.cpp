#include "binary/values/snapshot.h"

#include <cstring>

namespace tracer::values {

void Snapshot::load(std::span<const abi::Step> steps, std::string_view output, uint32_t word_size) {
  regions_.clear();
  uint64_t variables[abi::variable_count] = {};
  for (const abi::Step& step : steps) {
    if (output.empty()) return;
    const std::string_view bytes = output.substr(1, static_cast<uint8_t>(output.front()));
    output.remove_prefix(1 + bytes.size());
    const bool is_pointed_to = step.source >= abi::Source::pointee;
    regions_.push_back({std::min(step.source, abi::Source::pointee),
                        (is_pointed_to ? variables[step.pointer] : 0) + static_cast<uint64_t>(step.offset),
                        bytes});
    variables[step.target] = 0;
    if (bytes.size() == word_size) std::memcpy(&variables[step.target], bytes.data(), word_size);
  }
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
