// One entry of DWARF's tree. Whatever is missing or damaged reads as absent.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tracer::values {

/// Attributes also come from the declaration or the abstract function that an entry refers to.
class DwarfEntry {
public:
  explicit DwarfEntry(const Dwarf_Die& die) : die_(die) {}

  Dwarf_Die* die() const { return &die_; }
  const void* identity() const { return die_.addr; }
  int tag() const { return dwarf_tag(&die_); }

  std::optional<Dwarf_Attribute> attribute(unsigned name) const;
  bool has(unsigned name) const { return attribute(name).has_value(); }
  bool has_own(unsigned name) const { return dwarf_hasattr(&die_, name) != 0; }
  std::optional<uint64_t> number(unsigned name) const;
  std::string_view text(unsigned name) const;
  std::string_view name() const;
  std::optional<DwarfEntry> reference(unsigned name) const;

  /// Its type, without typedefs and qualifiers. Nothing for `void`.
  std::optional<DwarfEntry> type() const;
  /// Whether those qualifiers include `volatile`, also for the elements of an array.
  bool has_volatile_type() const;
  std::vector<DwarfEntry> children() const;
  std::optional<DwarfEntry> unit() const;

private:
  mutable Dwarf_Die die_; ///< libdw caches in it.
};

} // namespace tracer::values
