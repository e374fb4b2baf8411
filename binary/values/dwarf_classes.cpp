#include "binary/values/dwarf_classes.h"

#include <dwarf.h>

#include <algorithm>

namespace tracer::values {
namespace {

std::string_view without_arguments(std::string_view name) { return name.substr(0, name.find('<')); }

bool is_copy_or_move(const DwarfEntry& method, const DwarfEntry& record) {
  if (method.name() != without_arguments(record.name())) return false;
  for (const DwarfEntry& parameter : method.children()) {
    if (parameter.tag() != DW_TAG_formal_parameter || parameter.has(DW_AT_artificial)) continue;
    const auto type = parameter.type();
    if (!type || (type->tag() != DW_TAG_reference_type && type->tag() != DW_TAG_rvalue_reference_type))
      return false;
    const auto referent = type->type();
    return referent && referent->identity() == record.identity();
  }
  return false;
}

bool is_written_by_hand(const DwarfEntry& method) {
  return !method.has(DW_AT_artificial) && !method.has(DW_AT_deleted) &&
         method.number(DW_AT_defaulted) != DW_DEFAULTED_in_class;
}

} // namespace

/// clang says so itself. For gcc this follows "non-trivial for the purposes of calls" in the Itanium C++ ABI.
bool has_nontrivial_copy(const DwarfEntry& record) {
  if (const auto stated = record.number(DW_AT_calling_convention)) return stated == DW_CC_pass_by_reference;
  size_t copiers = 0;
  size_t deleted = 0;
  for (const DwarfEntry& child : record.children()) {
    if (child.number(DW_AT_virtuality).value_or(DW_VIRTUALITY_none) != DW_VIRTUALITY_none) return true;
    if (child.tag() != DW_TAG_subprogram) continue;
    const bool copies = is_copy_or_move(child, record);
    if ((copies || child.name().starts_with('~')) && is_written_by_hand(child)) return true;
    copiers += copies;
    deleted += copies && child.has(DW_AT_deleted);
  }
  return copiers > 0 && deleted == copiers;
}

bool is_being_constructed(const DwarfEntry& parameter, const DwarfEntry& function) {
  const auto pointer = parameter.has(DW_AT_artificial) ? parameter.type() : std::nullopt;
  const auto record = pointer ? pointer->type() : std::nullopt;
  return record && without_arguments(record->name()) == without_arguments(function.name());
}

bool is_cxx_string(const DwarfEntry& record) {
  if (!record.name().starts_with("basic_string<char, std::char_traits<char>, std::allocator<")) return false;
  const auto is_length = [](const DwarfEntry& member) { return member.name() == "_M_string_length"; };
  return record.has_own(DW_AT_declaration) || std::ranges::any_of(record.children(), is_length);
}

std::optional<CountedString> counted_string_in(std::string_view name, const Type& record) {
  const bool is_string = name.starts_with("basic_string_view<char,") || name == "&str" ||
                         name == "&mut str" || name.starts_with("alloc::boxed::Box<str,") ||
                         (name == "String" && record.members.size() == 1 && record.members[0].name == "vec");
  if (!is_string) return std::nullopt;
  constexpr std::string_view length_names[] = {"_M_len", "__size", "__size_", "length", "len"};
  std::optional<uint32_t> pointer;
  std::optional<uint32_t> length;
  for (const Member& leaf : leaves_of(record)) {
    if (leaf.type->kind == Type::pointer || leaf.type->kind == Type::c_string) pointer = leaf.offset;
    if (std::ranges::count(length_names, leaf.name) > 0) length = leaf.offset;
  }
  return pointer && length ? std::optional(CountedString{*pointer, *length}) : std::nullopt;
}

bool is_rust_only(std::string_view name, const Type& record) {
  const auto is_tagged = [](const Member& variant) { return variant.tag.has_value(); };
  return name.starts_with('(') || name.starts_with('&') || name.starts_with('*') ||
         (record.kind == Type::variants && std::ranges::all_of(record.members, is_tagged)) ||
         !std::ranges::is_sorted(record.members, {}, &Member::offset) ||
         std::ranges::any_of(record.members, [](const Member& member) { return member.type->is_rust_only; });
}

} // namespace tracer::values
