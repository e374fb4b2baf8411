// The readers behind ElfFile. Only binary includes this.
#pragma once

#include "binary/elf_file.h"

#include <gelf.h>

#include <algorithm>
#include <iterator>
#include <mutex>

struct Dwarf_CFI_s;

namespace tracer::binary {

/// The dynamic section's tables. Like the dynamic linker, we find them through the program headers.
struct DynamicTables {
  struct Relocations {
    Elf_Data* data = nullptr;
    bool has_addends = false;
  };

  DynamicInfo info;
  bool is_executable_pie = false;
  Elf_Data* symbols = nullptr;
  Bytes strings;
  Bytes gnu_hash; ///< This and the next go on to the end of their segment.
  Bytes hash;
  uint32_t word_size = 8;
  std::vector<Relocations> relocations;
};

/// `dynamic` is the address of the dynamic section.
DynamicTables read_dynamic_tables(const ElfFile& file, Elf* elf, uint64_t dynamic);
std::vector<Import> read_imports(const DynamicTables& tables, Machine machine);
/// The first dynamic symbol of this name that is defined and wanted.
std::optional<GElf_Sym> find_definition(const DynamicTables& tables, std::string_view name,
                                        bool (*is_wanted)(const GElf_Sym&));

Function function_of(const GElf_Sym& symbol, std::string_view name, Machine machine);

struct FunctionSymbol {
  Function function;
  uint8_t binding = STB_LOCAL;
};

/// Appends the functions that a symbol table defines. An IFUNC symbol names its resolver, so it is left out.
void read_function_symbols(Elf_Data* symbols, Bytes strings, Machine machine,
                           std::vector<FunctionSymbol>& out);

/// Sorts, drops aliases, and gives a symbol with no size the room up to the next one.
std::vector<Function> arrange_functions(const std::vector<FunctionSymbol>& symbols, const ElfFile& file);

/// The ELF file in a .gnu_debugdata section. Empty if it is damaged, or larger than 512 MB.
std::string expand_xz(Bytes packed);

std::vector<AddressRange> read_eh_frame_ranges(const ElfFile& file, Elf* elf);
std::vector<AddressRange> read_exidx_ranges(const ElfFile& file, AddressRange table);

/// libdw's reader for the rules in .eh_frame, opened on first use.
class FrameRules {
public:
  bool has_frame_at(Elf* elf, Machine machine, uint64_t address);

private:
  std::mutex mutex_;
  std::optional<std::shared_ptr<Dwarf_CFI_s>> rules_;
};

/// Empty if the offset or the string's end lies outside the table. A very long string is cut short.
std::string_view string_at(Bytes table, uint64_t offset);

/// The last item whose key is at most `key`, or null.
template <typename T, typename Key>
const T* last_at_or_before(std::span<const T> sorted, uint64_t key, Key key_of) {
  const auto after = std::ranges::upper_bound(sorted, key, {}, key_of);
  return after == sorted.begin() ? nullptr : &*std::prev(after);
}

} // namespace tracer::binary
