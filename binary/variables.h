#pragma once

#include "binary/elf_file.h"

#include <unordered_map>

namespace tracer::binary {

/// The symbols of global and static variables, by their link-time addresses.
using VariableNames = std::unordered_map<uint64_t, std::string_view>;

/// From the file's own symbol tables.
VariableNames read_variables(const ElfFile& file);

} // namespace tracer::binary
