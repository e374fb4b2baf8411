// Symbols as text, much as `nm` prints them: uftrace's .sym files, and /proc/kallsyms.
#pragma once

#include "binary/elf_file.h"

namespace tracer::binary {

struct ListedSymbol {
  uint64_t offset = 0; ///< From the module's first byte in memory.
  uint64_t size = 0;
  std::string name; ///< Mangled.
  bool is_library_call = false;
};

struct SymbolList {
  /// Skips the lines that make no sense.
  explicit SymbolList(std::string_view text, std::string path = {});
  /// Nothing unless it is a file of up to 1 GB whose name ends in .sym, and no ELF file.
  static std::optional<SymbolList> try_open(const std::string& path);

  /// The one that holds `offset`, or null.
  const ListedSymbol* find(uint64_t offset) const;
  /// The module's own, at link time. `first_address` is that of its first segment.
  std::vector<Function> own_functions(uint64_t first_address, Machine machine) const;

  std::string path;
  std::string build_id;
  std::vector<ListedSymbol> functions; ///< Sorted, as is the next.
  std::vector<ListedSymbol> variables;
};

/// The names that uftrace may give a module's files, less their endings, in the order to try them.
std::vector<std::string> symbol_list_stems(std::string_view module_path, std::string_view build_id);

} // namespace tracer::binary
