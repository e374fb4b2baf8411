#pragma once

#include "binary/elf_file.h"
#include "binary/values/dwarf_entry.h"
#include "binary/values/type.h"

#include <unordered_map>

namespace tracer::values {

/// Reads one file's types, each once. They live as long as this does.
class DwarfTypes {
public:
  explicit DwarfTypes(binary::Machine machine) : machine_(machine) {}

  /// The type of a parameter, member or function. Null for `void`.
  const Type* type_of(const DwarfEntry& owner);
  /// The same, but a pointer or a reference also says what it points to, if that is to be recorded.
  const Type* type_with_pointee(const DwarfEntry& owner);

private:
  uint32_t word_size() const { return word_size_of(machine_); }
  const Type& read(const DwarfEntry& entry);
  Type describe(const DwarfEntry& entry);
  Type scalar(Type::Kind kind, uint32_t size) const;
  Type base_type(const DwarfEntry& entry) const;
  Type pointer(const DwarfEntry& entry);
  const Type* pointee(const DwarfEntry& pointer);
  const Type* record_start(const DwarfEntry& entry);
  Type enumeration(const DwarfEntry& entry);
  Type array(const DwarfEntry& entry);
  Type record(const DwarfEntry& entry);
  Member member(const DwarfEntry& entry);
  void add_variants(const DwarfEntry& part, Type& type);

  binary::Machine machine_;
  std::unordered_map<const void*, Type> types_;
  std::unordered_map<const void*, Type> followed_pointers_;
  std::unordered_map<const void*, Type> record_starts_;
  unsigned depth_ = 0;
};

} // namespace tracer::values
