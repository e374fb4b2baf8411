// The probes that SystemTap's <sys/sdt.h> leaves in a file: a `nop` each, and a note that describes it.
#pragma once

#include "binary/elf_file.h"

namespace tracer::binary {

/// Addresses are link-time addresses.
struct SdtProbe {
  std::string name; ///< `PROVIDER:NAME`
  uint64_t address = 0;
  /// Of a 16-bit counter. The program may skip the probe while that is zero. Zero if there is none.
  uint64_t semaphore = 0;
  std::string_view arguments; ///< In the assembler's syntax, as in `-4@%eax 8@16(%rbp)`.
};

/// In the file's order, up to any damage.
std::vector<SdtProbe> read_sdt_probes(const ElfFile& file);

} // namespace tracer::binary
