#include "binary/values/dwarf_entry.h"

#include <dwarf.h>

namespace tracer::values {

std::optional<Dwarf_Attribute> DwarfEntry::attribute(unsigned name) const {
  Dwarf_Attribute found;
  return dwarf_attr_integrate(&die_, name, &found) ? std::optional(found) : std::nullopt;
}

std::optional<uint64_t> DwarfEntry::number(unsigned name) const {
  auto found = attribute(name);
  Dwarf_Word value = 0;
  return found && dwarf_formudata(&*found, &value) == 0 ? std::optional(value) : std::nullopt;
}

std::string_view DwarfEntry::text(unsigned name) const {
  auto found = attribute(name);
  const char* value = found ? dwarf_formstring(&*found) : nullptr;
  return value ? value : "";
}

std::string_view DwarfEntry::name() const { return text(DW_AT_name); }

std::optional<DwarfEntry> DwarfEntry::reference(unsigned name) const {
  auto found = attribute(name);
  Dwarf_Die target;
  return found && dwarf_formref_die(&*found, &target) ? std::optional(DwarfEntry(target)) : std::nullopt;
}

std::optional<DwarfEntry> DwarfEntry::type() const {
  const auto declared = reference(DW_AT_type);
  Dwarf_Die peeled;
  if (!declared || dwarf_peel_type(declared->die(), &peeled) != 0) return std::nullopt;
  return DwarfEntry(peeled).reference(DW_AT_signature).value_or(DwarfEntry(peeled));
}

bool DwarfEntry::has_volatile_type() const {
  constexpr int longest_chain = 64;
  auto link = reference(DW_AT_type);
  for (int count = 0; link && count < longest_chain; count++, link = link->reference(DW_AT_type)) {
    const int tag = link->tag();
    if (tag == DW_TAG_volatile_type) return true;
    if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_atomic_type &&
        tag != DW_TAG_array_type)
      break;
  }
  return false;
}

std::vector<DwarfEntry> DwarfEntry::children() const {
  std::vector<DwarfEntry> all;
  Dwarf_Die child;
  for (int status = dwarf_child(&die_, &child); status == 0; status = dwarf_siblingof(&child, &child))
    all.emplace_back(child);
  return all;
}

std::optional<DwarfEntry> DwarfEntry::unit() const {
  Dwarf_Die found;
  return dwarf_diecu(&die_, &found, nullptr, nullptr) ? std::optional(DwarfEntry(found)) : std::nullopt;
}

} // namespace tracer::values
