#include "binary/values/dwarf_types.h"

#include "binary/values/dwarf_classes.h"

#include <dwarf.h>

#include <algorithm>
#include <bit>

namespace tracer::values {
namespace {

// Far above real use. They keep a damaged file's types from taking for ever.
constexpr unsigned max_depth = 64;
constexpr size_t max_parts = 2048;
constexpr uint64_t max_size = max_type_size;

uint32_t size_of(const DwarfEntry& entry) {
  return static_cast<uint32_t>(std::min(entry.number(DW_AT_byte_size).value_or(0), max_size));
}

size_t count_parts(const Type& type) {
  size_t count = 1;
  for (const Member& member : type.members)
    if (count <= max_parts) count += count_parts(*member.type);
  return count;
}

bool is_plain_char(const DwarfEntry& entry) { return entry.name() == "char" && size_of(entry) == 1; }

bool is_rust_reference(const DwarfEntry& entry) { return entry.name().starts_with('&'); }

} // namespace

const Type* DwarfTypes::type_of(const DwarfEntry& owner) {
  const auto entry = owner.type();
  return entry ? &read(*entry) : nullptr;
}

const Type* DwarfTypes::type_with_pointee(const DwarfEntry& owner) {
  const auto entry = owner.type();
  if (!entry) return nullptr;
  const Type& plain = read(*entry);
  if (plain.kind != Type::pointer) return &plain;
  const auto [followed, is_new] = followed_pointers_.try_emplace(entry->identity(), plain);
  if (is_new) followed->second.element = pointee(*entry);
  return &followed->second;
}

const Type* DwarfTypes::pointee(const DwarfEntry& pointer) {
  const auto target = pointer.type();
  const bool is_raw_rust_pointer = pointer.name().starts_with('*');
  if (!target || is_raw_rust_pointer || pointer.has_volatile_type()) return nullptr;
  const Type& type = read(*target);
  if (type.size == 0 || type.is_volatile) return nullptr;
  if (type.size > max_value_size) return type.kind == Type::record ? record_start(*target) : nullptr;
  const bool is_byte =
      type.size == 1 && (type.kind == Type::signed_integer || type.kind == Type::unsigned_integer);
  const bool is_buffer = is_byte && pointer.tag() == DW_TAG_pointer_type && !is_rust_reference(pointer);
  const bool is_empty = type.is_aggregate() && type.members.empty() && !type.string;
  return is_buffer || is_empty ? nullptr : &type;
}

const Type* DwarfTypes::record_start(const DwarfEntry& entry) {
  const auto [found, is_new] = record_starts_.try_emplace(entry.identity());
  Type& start = found->second;
  if (is_new) {
    start = {.kind = Type::record_start, .size = max_value_size, .members = record(entry).members};
    std::erase_if(start.members, [&](const Member& member) { return !member.fits_in(start); });
    if (count_parts(start) > max_parts) start.members.clear();
    uint32_t end = 0;
    for (const Member& member : start.members) end = std::max(end, member.offset + member.type->size);
    start.size = std::min(end, max_value_size);
  }
  return start.members.empty() ? nullptr : &start;
}

const Type& DwarfTypes::read(const DwarfEntry& entry) {
  if (const auto known = types_.find(entry.identity()); known != types_.end()) return known->second;
  if (depth_ == max_depth) return unknown_type();
  depth_++;
  Type type = describe(entry);
  depth_--;
  const auto is_sound = [&](const Member& member) { return member.fits_in(type); };
  if (type.size > max_value_size) type.members.clear();
  if (!std::ranges::all_of(type.members, is_sound) || (type.tag && !is_sound(*type.tag)) ||
      count_parts(type) > max_parts || type.size >= max_size)
    type = {};
  return types_.try_emplace(entry.identity(), std::move(type)).first->second;
}

Type DwarfTypes::describe(const DwarfEntry& entry) {
  switch (entry.tag()) {
  case DW_TAG_base_type: return base_type(entry);
  case DW_TAG_pointer_type:
  case DW_TAG_reference_type:
  case DW_TAG_rvalue_reference_type: return pointer(entry);
  case DW_TAG_unspecified_type: return scalar(Type::pointer, word_size()); // nullptr_t
  case DW_TAG_ptr_to_member_type: {
    const auto target = entry.type();
    if (!target || target->tag() != DW_TAG_subroutine_type) return scalar(Type::signed_integer, word_size());
    return {.kind = Type::record,
            .size = 2 * word_size(),
            .alignment = word_size(),
            .members = {{{}, &scalar_type(Type::function_pointer, word_size())},
                        {{}, &scalar_type(Type::signed_integer, word_size()), word_size()}}};
  }
  case DW_TAG_enumeration_type: return enumeration(entry);
  case DW_TAG_array_type: return array(entry);
  case DW_TAG_structure_type:
  case DW_TAG_class_type:
  case DW_TAG_union_type: return record(entry);
  default: return {};
  }
}

Type DwarfTypes::scalar(Type::Kind kind, uint32_t size) const {
  if (!std::has_single_bit(size)) return {};
  Type type = scalar_type(kind, size);
  type.alignment = std::min(type.alignment, 2 * word_size());
  return type;
}

Type DwarfTypes::base_type(const DwarfEntry& entry) const {
  const uint32_t size = size_of(entry);
  if (size == 0) return {.kind = Type::record}; // Rust's () and !
  const auto real = [&](uint32_t bytes) {
    const bool is_x87 =
        binary::describe(machine_).has_x87 && bytes == 16 && entry.name().find("128") == std::string::npos;
    return is_x87 ? Type::x87_real : Type::real;
  };
  switch (entry.number(DW_AT_encoding).value_or(0)) {
  case DW_ATE_boolean: return scalar(Type::boolean, size);
  case DW_ATE_UTF: return scalar(Type::character, size);
  case DW_ATE_signed:
  case DW_ATE_signed_char: return scalar(is_plain_char(entry) ? Type::character : Type::signed_integer, size);
  case DW_ATE_unsigned:
  case DW_ATE_unsigned_char:
    return scalar(is_plain_char(entry) ? Type::character : Type::unsigned_integer, size);
  case DW_ATE_float: return scalar(real(size), size);
  case DW_ATE_complex_float: {
    const Type& half = scalar_type(real(size / 2), size / 2);
    // Two x87 numbers are returned as no struct is.
    if (half.kind != Type::real || !std::has_single_bit(size / 2)) return {};
    return {.kind = Type::record,
            .size = size,
            .alignment = half.alignment,
            .members = {{"re", &half}, {"im", &half, half.size}}};
  }
  default: return {};
  }
}

Type DwarfTypes::pointer(const DwarfEntry& entry) {
  const auto target = entry.type();
  const bool is_reference = entry.tag() != DW_TAG_pointer_type || is_rust_reference(entry);
  if (target && target->tag() == DW_TAG_subroutine_type) return scalar(Type::function_pointer, word_size());
  if (target && !is_reference && is_plain_char(*target)) return scalar(Type::c_string, word_size());

  Type type = scalar(Type::pointer, word_size());
  if (!target || !is_reference) return type;
  const std::string_view name = target->name();
  const bool may_be_string = name.starts_with("basic_string") || name == "String" || name == "&str";
  if (may_be_string && read(*target).string) {
    type.kind = Type::string_reference;
    type.element = &read(*target);
  }
  return type;
}

Type DwarfTypes::enumeration(const DwarfEntry& entry) {
  const Type* underlying = type_of(entry);
  const uint32_t size = entry.has(DW_AT_byte_size) || !underlying ? size_of(entry) : underlying->size;
  if (size > sizeof(uint64_t)) return {};
  Type type = scalar(Type::enumeration, size);
  const bool is_unsigned = underlying && underlying->kind == Type::unsigned_integer;
  type.element = &scalar_type(is_unsigned ? Type::unsigned_integer : Type::signed_integer, size);
  for (const DwarfEntry& child : entry.children())
    if (const auto value = child.number(DW_AT_const_value))
      type.enumerators.push_back({child.name(), *value});
  return type;
}

Type DwarfTypes::array(const DwarfEntry& entry) {
  const Type* element = type_of(entry);
  if (!element || element->kind == Type::unknown) return {};
  Dwarf_Word size = 0; // As it stays for a flexible array member.
  dwarf_aggregate_size(entry.die(), &size);
  Type type{.kind = entry.has(DW_AT_GNU_vector) ? Type::vector : Type::array,
            .size = static_cast<uint32_t>(std::min(size, max_size)),
            .alignment = element->alignment,
            .is_passed_by_address = element->is_passed_by_address,
            .is_volatile = element->is_volatile};
  if (type.kind == Type::vector) type.alignment = std::bit_ceil(type.size);
  if (type.size > max_value_size || element->size == 0) return type;
  for (uint32_t offset = 0; offset < type.size; offset += element->size)
    type.members.push_back({{}, element, offset});
  return type;
}

Member DwarfTypes::member(const DwarfEntry& entry) {
  const Type* type = type_of(entry);
  Member found{entry.name(), type ? type : &unknown_type()};
  const bool is_numbered =
      found.name.starts_with("__") && found.name.find_first_not_of("_0123456789") == std::string_view::npos;
  if (is_numbered) found.name = {};

  uint64_t bit = 8 * std::min(entry.number(DW_AT_data_member_location).value_or(0), max_size);
  const uint64_t bit_count = std::min<uint64_t>(entry.number(DW_AT_bit_size).value_or(0), 64);
  // Before DWARF 5, bits are counted from the top of the field's storage unit.
  if (const auto from_top = entry.number(DW_AT_bit_offset))
    bit += 8 * entry.number(DW_AT_byte_size).value_or(found.type->size) - *from_top - bit_count;
  bit = entry.number(DW_AT_data_bit_offset).value_or(bit);
  found.offset = static_cast<uint32_t>(std::min(bit / 8, max_size));
  found.first_bit = bit % 8;
  found.bit_count = static_cast<uint8_t>(bit_count);
  return found;
}

void DwarfTypes::add_variants(const DwarfEntry& part, Type& type) {
  type.kind = Type::variants;
  if (const auto tag = part.reference(DW_AT_discr)) type.tag = member(*tag);
  for (const DwarfEntry& variant : part.children()) {
    if (variant.tag() != DW_TAG_variant) continue;
    for (const DwarfEntry& child : variant.children())
      type.members.emplace_back(member(child)).tag = variant.number(DW_AT_discr_value);
  }
}

Type DwarfTypes::record(const DwarfEntry& entry) {
  if (is_cxx_string(entry)) {
    Type string = cxx_string_type(word_size());
    string.size = std::max(string.size, size_of(entry));
    return string;
  }
  if (entry.has_own(DW_AT_declaration)) return {};

  Type type{.kind = entry.tag() == DW_TAG_union_type ? Type::overlay : Type::record,
            .size = size_of(entry),
            .is_passed_by_address = has_nontrivial_copy(entry),
            .is_volatile = entry.name().starts_with("VolatileCell<")}; // Rust has no such qualifier.
  bool is_understood = true;
  for (const DwarfEntry& child : entry.children()) {
    if (child.tag() == DW_TAG_variant_part) add_variants(child, type);
    const bool is_data = child.tag() == DW_TAG_member && !child.has_own(DW_AT_declaration);
    if (!is_data && (child.tag() != DW_TAG_inheritance || child.has(DW_AT_virtuality))) continue;
    const Member part = member(child);
    is_understood &= part.type->kind != Type::unknown;
    type.is_passed_by_address |= part.type->is_passed_by_address;
    type.is_volatile |= part.type->is_volatile || child.has_volatile_type();
    const bool is_aligned = part.bit_count || part.offset % part.type->alignment == 0;
    if (is_aligned && type.size % part.type->alignment == 0)
      type.alignment = std::max(type.alignment, part.type->alignment);
    const bool is_empty = part.type->size == 0 || (part.type->kind == Type::record && !part.type->string &&
                                                   part.type->size == 1 && part.type->members.empty());
    if (!is_empty && part.type->kind != Type::unknown) type.members.push_back(part);
  }
  if (!is_understood && !type.is_passed_by_address) return {};
  const uint64_t stated_alignment = std::min(entry.number(DW_AT_alignment).value_or(1), max_size);
  type.alignment = std::max(type.alignment, static_cast<uint32_t>(stated_alignment));
  type.is_rust_only = is_rust_only(entry.name(), type);
  if (count_parts(type) <= max_parts) type.string = counted_string_in(entry.name(), type);
  return type;
}

} // namespace tracer::values
