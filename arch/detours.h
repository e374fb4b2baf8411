// Finds the functions that the runtime has to wrap: see abi/detour.h.
#pragma once

#include "abi/detour.h"
#include "binary/elf_file.h"

#include <vector>

namespace tracer::arch {

/// At link-time addresses, except for a `handler` of its own.
struct WantedDetour {
  binary::Function function;
  abi::Detour detour;
};

/// Those of the C library.
std::vector<WantedDetour> memory_detours(const binary::ElfFile& c_library);

/// Those of an unwinder in the file. With `has_stand_ins`, only the ones that it doesn't export.
std::vector<WantedDetour> walk_detours(const binary::ElfFile& file, bool has_stand_ins);

/// Nothing unless the file is a dynamic linker.
std::optional<WantedDetour> linker_detour(const binary::ElfFile& file);

/// Whether the file has a system call instruction of its own that may take memory away. In doubt, it has.
bool may_take_memory_unseen(const binary::ElfFile& file);

} // namespace tracer::arch
