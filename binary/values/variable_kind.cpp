#include "binary/values/variable_kind.h"

#include "binary/dwarf_file.h"
#include "binary/values/dwarf_types.h"

#include <dwarf.h>

namespace tracer::values {
namespace {

std::optional<uint64_t> fixed_address_of(const DwarfEntry& variable) {
  std::optional<Dwarf_Attribute> location = variable.attribute(DW_AT_location);
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (!location || dwarf_getlocation(&*location, &operations, &count) != 0 || count == 0) return std::nullopt;
  // LLVM merges globals on ARM, and gives each as an offset from the first.
  const bool has_offset = count == 2 && operations[1].atom == DW_OP_plus_uconst;
  if (count > 1 && !has_offset) return std::nullopt;
  Dwarf_Addr address = operations->number;
  Dwarf_Attribute indexed;
  if (operations->atom != DW_OP_addr && (dwarf_getlocation_attr(&*location, operations, &indexed) != 0 ||
                                         dwarf_formaddr(&indexed, &address) != 0))
    return std::nullopt;
  return address + (has_offset ? operations[1].number : 0);
}

std::optional<DwarfEntry> find_variable_in(const DwarfEntry& scope, uint64_t address, unsigned depth) {
  constexpr unsigned deepest = 32;
  for (const DwarfEntry& child : scope.children()) {
    const int tag = child.tag();
    if (tag == DW_TAG_variable && fixed_address_of(child) == address) return child;
    const bool is_scope = tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
    if (auto found = is_scope && depth < deepest ? find_variable_in(child, address, depth + 1) : std::nullopt)
      return found;
  }
  return std::nullopt;
}

Type::Kind scalar_kind_of(const Type& type) {
  const std::vector<Member> leaves = leaves_of(type);
  if (leaves.size() != 1 || leaves[0].type->size != type.size || leaves[0].bit_count)
    return Type::hexadecimal;
  const Type& leaf = *leaves[0].type;
  if (leaf.kind == Type::enumeration) return leaf.element->kind;
  return leaf.kind <= Type::boolean || leaf.kind == Type::real ? leaf.kind : Type::hexadecimal;
}

} // namespace

Type::Kind scalar_kind_of_variable(const std::string& path, binary::Machine machine, uint64_t address) {
  binary::DwarfFile file(path);
  DwarfTypes types(machine);
  for (const Dwarf_Die& unit : file.units()) {
    const DwarfEntry contents(file.contents_of(unit));
    const auto variable = contents.identity() ? find_variable_in(contents, address, 0) : std::nullopt;
    if (const Type* type = variable ? types.type_of(*variable) : nullptr) return scalar_kind_of(*type);
  }
  return Type::unknown;
}

} // namespace tracer::values
