#include "binary/checksums.h"

#include "binary/elf_file.h"

#include <xxhash.h>

namespace tracer::binary {

bool Checksums::contradicts(const Checksums& other) const {
  const auto differ = [](uint32_t a, uint32_t b) { return a && b && a != b; };
  return differ(text, other.text) || differ(debug_line, other.debug_line) ||
         differ(debuglink, other.debuglink);
}

Checksums checksums_of(const ElfFile& file) {
  const auto of_section = [&](std::string_view name) -> uint32_t {
    const Section* section = file.section(name);
    if (!section || section->bytes.empty()) return 0;
    return static_cast<uint32_t>(XXH3_64bits(section->bytes.data(), section->bytes.size()));
  };
  return {of_section(".text"), of_section(".debug_line"), of_section(".gnu_debuglink")};
}

} // namespace tracer::binary
