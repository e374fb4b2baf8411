#include "binary/values/pointers.h"

namespace tracer::values {
namespace {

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

} // namespace

uint64_t PointerPlace::read(const Snapshot& snapshot) const {
  const uint64_t word = snapshot.word_at(place);
  if (!word || !offset_behind) return word;
  const std::string_view bytes = snapshot.memory_at(word + *offset_behind).value_or("");
  if (bytes.size() < snapshot.word_size()) return 0;
  return number_in(bytes.substr(0, snapshot.word_size()));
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

} // namespace tracer::values
