#include "binary/values/pointers.h"

namespace tracer::values {
namespace {

struct PointerPlace {
  Place place;
  std::optional<uint32_t> offset_behind = {}; ///< Then it lies that far behind the pointer at `place`.
};

void add_pointer_offsets(const Type& type, uint32_t offset, std::vector<uint32_t>& offsets) {
  const bool is_pointer = type.kind == Type::pointer || type.kind == Type::function_pointer;
  if (is_pointer && std::ranges::count(offsets, offset) == 0) offsets.push_back(offset);
  if (type.string) return;
  for (const Member& member : type.members)
    add_pointer_offsets(*member.type, offset + member.offset, offsets);
}

std::vector<uint32_t> pointer_offsets(const Type& type) {
  std::vector<uint32_t> offsets;
  add_pointer_offsets(type, 0, offsets);
  return offsets;
}

std::vector<PointerPlace> find_pointers(const Layout& layout) {
  std::vector<PointerPlace> pointers;
  for (const Value& value : layout.values) {
    const auto add = [&](uint32_t offset, std::optional<uint32_t> offset_behind) {
      if (offset + layout.word_size > value.bytes.size() || value.bytes[offset].space < Place::general)
        return;
      for (uint32_t i = 1; i < layout.word_size; i++)
        if (value.bytes[offset + i] != value.bytes[offset] + i) return;
      pointers.push_back({value.bytes[offset], offset_behind});
    };
    const Type& type = *value.type;
    for (const uint32_t offset : pointer_offsets(type)) value.is_indirect ? add(0, offset) : add(offset, {});
    if (type.kind == Type::pointer && type.element && !value.is_indirect)
      for (const uint32_t offset : pointer_offsets(*type.element)) add(0, offset);
  }
  return pointers;
}

/// The step that copies it, and the offset in that one's bytes.
std::optional<std::pair<size_t, size_t>> find_copy(const Layout& layout, const PointerPlace& pointer) {
  std::array<bool, abi::variable_count> holds_place = {};
  for (size_t index = 0; index < layout.steps.size(); index++) {
    const abi::Step& step = layout.steps[index];
    const bool is_of_space = step.source == source_of(pointer.place.space) && !step.is_of_future();
    const bool is_behind = step.source == abi::Source::pointee && holds_place[step.pointer];
    const int64_t offset =
        (pointer.offset_behind ? int64_t{*pointer.offset_behind} : pointer.place.index) - step.offset;
    if ((pointer.offset_behind ? is_behind : is_of_space) && offset >= 0 &&
        offset + layout.word_size <= step.size)
      return std::pair(index, static_cast<size_t>(offset));
    holds_place[step.target] = is_of_space && step.offset == pointer.place.index;
  }
  return std::nullopt;
}

} // namespace

bool has_pointers(const Layout& layout) { return !find_pointers(layout).empty(); }

Pointers::Pointers(const Layout& layout) {
  for (const PointerPlace& pointer : find_pointers(layout))
    if (const auto copy = find_copy(layout, pointer)) places_.push_back(*copy);
  std::ranges::sort(places_);
}

} // namespace tracer::values
