// Tells builds of a file apart if it has no build id.
#pragma once

#include <cstdint>

namespace tracer::binary {

class ElfFile;

/// Of single sections, so that stripping the file or splitting off its DWARF changes none. Zero if unknown.
struct Checksums {
  uint32_t text = 0;
  uint32_t debug_line = 0; ///< An edit may move lines and leave the code as it was.
  uint32_t debuglink = 0;

  bool is_known() const { return text || debug_line || debuglink; }
  bool contradicts(const Checksums& other) const;
};

Checksums checksums_of(const ElfFile& file);

} // namespace tracer::binary
