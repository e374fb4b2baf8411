// Opens a file's DWARF, also where the libdw of Debian 12 can't: compressed with zstd, or split into a
// package.
#pragma once

#include "binary/debug_sections.h"
#include "binary/dwarf_package.h"

#include <elfutils/libdw.h>

namespace tracer::binary {

class DwarfFile {
public:
  /// Fails if the file can't be opened. One without readable DWARF has no units.
  explicit DwarfFile(const std::string& path);

  /// The top entry of each unit, which says where its code is.
  std::vector<Dwarf_Die> units();
  /// The entry that has a unit's functions beneath it. With -gsplit-dwarf that is in another file, and its
  /// `addr` is null if that is missing.
  Dwarf_Die contents_of(const Dwarf_Die& unit);

private:
  void link_from_package(Dwarf_Die skeleton, uint64_t id);

  DebugSections sections_;
  std::optional<DwarfPackage> package_;
  std::span<char> strings_; ///< With a package: .debug_str, with room to spare.
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
};

} // namespace tracer::binary
