// A .dwp file, which holds all of a program's .dwo files. See section 7.3.5 of DWARF 5. GNU's packages for
// DWARF 4 have the same layout, as version 2.
#pragma once

#include "binary/debug_sections.h"
#include "binary/elf_file.h"

namespace tracer::binary {

class DwarfPackage {
public:
  /// Fails if the file can't be opened. A damaged one has fewer units.
  explicit DwarfPackage(const std::string& path);

  /// A .dwo file in memory, for the unit with this id. Empty if there is none, or on a second call.
  Fd extract(uint64_t id);

private:
  using Parts = std::map<std::string_view, std::string>; ///< By the name of the section.

  void read_index();
  Parts parts_of(uint32_t row);
  void add_strings(Parts& parts);

  DebugSections sections_;
  bool is_dwarf5_ = false;
  std::map<uint64_t, uint32_t> rows_;     ///< By the unit's id.
  std::vector<std::string_view> columns_; ///< Empty for a section that we don't read.
  Bytes offsets_;
  Bytes sizes_;
};

} // namespace tracer::binary
