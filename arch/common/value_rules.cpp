#include "arch/common/value_rules.h"

#include "utils/error.h"

#include <set>

namespace tracer::arch {

std::optional<Span> ValueRules::register_numbered(uint32_t dwarf_number) const {
  for (const RegisterGroup& group : registers())
    if (const uint32_t index = dwarf_number - group.first_number; index < group.count)
      return Span{group.first + index * group.size, group.size};
  return std::nullopt;
}

std::optional<Span> ValueRules::register_named(std::string_view name) const {
  for (const RegisterGroup& group : registers())
    for (uint32_t index = 0; index < group.count && !group.name.empty(); index++)
      if (name == fmt::format("{}{}", group.name, group.count == 1 ? "" : std::to_string(index)))
        return Span{group.first + index * group.size, group.size};
  return std::nullopt;
}

values::Value value_at(const Type& type, Place first, uint32_t size, bool is_indirect) {
  values::Value value{&type, {}, is_indirect};
  value.put(0, first, size);
  return value;
}

std::optional<Homogeneous> as_homogeneous(const Type& type) {
  const std::vector<values::Member> leaves = leaves_of(type);
  if (leaves.empty()) return std::nullopt;
  const Type& part = *leaves.front().type;
  if (part.kind != Type::real && (part.kind != Type::vector || (part.size != 8 && part.size != 16)))
    return std::nullopt;
  std::set<uint32_t> offsets;
  for (const values::Member& leaf : leaves) {
    if (leaf.type->kind != part.kind || leaf.type->size != part.size) return std::nullopt;
    offsets.insert(leaf.offset);
  }
  if (offsets.size() > 4 || offsets.size() * part.size != type.size) return std::nullopt;
  return Homogeneous{part.size, type.size / part.size};
}

uint32_t natural_alignment(const Type& type) {
  uint32_t alignment = type.members.empty() ? type.alignment : 1;
  for (const values::Member& member : type.members) alignment = std::max(alignment, member.type->alignment);
  return type.kind == Type::vector ? type.alignment : std::min(alignment, type.alignment);
}

} // namespace tracer::arch
