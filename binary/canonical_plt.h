#pragma once

#include "binary/elf_file.h"

namespace tracer::binary {

/// A program that is not position-independent uses its own PLT entry as the address of a library's function.
/// This is that function's name, or empty if `address` is no such entry.
std::string_view function_behind_plt_entry(const ElfFile& program, uint64_t address);

} // namespace tracer::binary
