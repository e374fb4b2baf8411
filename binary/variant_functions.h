#pragma once

#include "binary/elf_file.h"

namespace tracer::binary {

/// The sorted addresses of the functions that are marked with AArch64's variant procedure call standard. They
/// take SVE arguments, or keep more registers than others do.
std::vector<uint64_t> read_variant_functions(const ElfFile& file);

} // namespace tracer::binary
