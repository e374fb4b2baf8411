// What a file's own symbol tables say beyond `ElfFile::functions`. Each call reads them again.
#pragma once

#include "binary/elf_file.h"

#include <unordered_set>

namespace tracer::binary {

struct Variable {
  AddressRange addresses; ///< At link time.
  std::string_view symbol;
};

/// The global and static variables, in the order of their addresses, and one for each.
std::vector<Variable> read_variables(const ElfFile& file);

struct NamedVariable {
  std::string_view symbol;
  AddressRange addresses;
};

/// Those whose symbols contain `text`, each once. None is thread-local.
std::vector<NamedVariable> find_variables(const ElfFile& file, std::string_view text);

/// The symbols of the functions that are neither static nor hidden.
std::unordered_set<std::string_view> read_global_functions(const ElfFile& file);

} // namespace tracer::binary
