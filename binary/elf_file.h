#pragma once

#include "binary/machine.h"
#include "utils/byte_reader.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tracer::binary {

enum class FileType : uint8_t { other, fixed_address, position_independent };

/// From `begin` up to, and not including, `end`.
struct AddressRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  bool contains(uint64_t address) const { return address >= begin && address < end; }
  bool operator==(const AddressRange&) const = default;
};

struct Segment {
  uint64_t address = 0;
  uint64_t memory_size = 0;
  uint64_t file_offset = 0;
  uint64_t file_size = 0;
  bool executable = false;
  uint64_t alignment = 0;
};

struct Section {
  std::string_view name;
  AddressRange addresses;
  bool executable = false;
  Bytes bytes; ///< As stored; empty if the file holds none.
};

/// A GOT slot that the dynamic linker fills with a named symbol. The file may define that symbol itself.
struct Import {
  std::string_view name;
  uint64_t slot = 0;
  bool is_jump_slot = false;       ///< Only the PLT uses it.
  bool is_data = false;            ///< Known not to be a function.
  bool has_own_convention = false; ///< AArch64's variant procedure call standard.
};

struct Function {
  uint64_t address = 0; ///< Without the Thumb bit.
  uint64_t size = 0;
  std::string_view name; ///< Mangled. Empty if only an unwind table knows the function.
  bool is_thumb = false;
  bool is_fragment = false; ///< A `.cold` part of another function: entered by a jump, not a call.

  AddressRange range() const { return {address, address + size}; }
};

struct FunctionSymbol;
struct SymbolList;

/// What the dynamic section asks of the dynamic linker.
struct DynamicInfo {
  std::vector<std::string_view> needed;
  std::string_view soname;
  std::string_view rpath;
  std::string_view runpath;
  bool binds_now = false;
  bool has_text_relocations = false;
};

/// A little-endian ELF file, which may be damaged or hostile.
///
/// Addresses are link-time addresses. Views and pointers live as long as the object, also across a move.
/// Tables are read on first use, and const members may be called from several threads.
class ElfFile {
public:
  /// Fails with a message that names the path.
  explicit ElfFile(const std::string& path);
  /// Reads from memory that outlives the object.
  ElfFile(Bytes image, std::string name);
  ElfFile(ElfFile&&) noexcept;
  ElfFile& operator=(ElfFile&&) noexcept;
  ~ElfFile();

  /// Nothing if the file is missing, unreadable or no ELF file.
  static std::optional<ElfFile> try_open(const std::string& path);

  const std::string& path() const;
  Bytes image() const;
  Machine machine() const;
  bool is_64_bit() const;
  FileType type() const;
  /// Where a program starts, with ARM's Thumb bit.
  uint64_t entry_point() const;
  /// ARM: floating-point arguments travel in core registers (armel).
  bool is_soft_float() const;
  /// The dynamic linker's path, or empty.
  std::string_view interpreter() const;
  /// As a program it would run with no dynamic linker, so nothing can be preloaded. Includes static PIE.
  bool is_static() const;
  /// Whether it is a program, and no library that can also be run.
  bool is_program() const { return is_static() || (!interpreter().empty() && dynamic().soname.empty()); }
  /// In lower-case hexadecimal, or empty.
  const std::string& build_id() const;
  const DynamicInfo& dynamic() const;

  /// The loaded segments, in the file's order.
  std::span<const Segment> segments() const;
  /// From the first loaded byte to the last.
  AddressRange extent() const;
  /// Run-time address minus link-time address, given one executable line of /proc/PID/maps.
  std::optional<uint64_t> load_bias(uint64_t mapping_start, uint64_t file_offset) const;
  /// The bytes from `address` on: fewer than `limit` where the segment ends, none outside the file.
  Bytes bytes_at(uint64_t address, uint64_t limit = UINT64_MAX) const;

  std::span<const Section> sections() const;
  const Section* section(std::string_view name) const;

  /// Sorted by slot.
  std::span<const Import> imports() const;
  const Import* import_at(uint64_t slot) const;
  /// In a static program: a hook that the C library has put there, as if it were imported. Or null.
  const Import* linked_hook_at(uint64_t address) const;
  /// Whether its code calls `mcount` or another hook. Linking with -pg is not enough.
  bool is_instrumented() const;
  /// The function that other modules get under this name. Nothing for an IFUNC.
  std::optional<Function> exported_function(std::string_view name) const;
  /// The same, but a static program's are those of its symbol table, under any of their names.
  std::optional<Function> linked_function(std::string_view name) const;
  /// Whether it defines a dynamic symbol of this name, of any kind.
  bool exports_symbol(std::string_view name) const;

  /// Takes function symbols from an unstripped copy or a debug file as well. Fails, naming both files, if it
  /// belongs to another build. Invalidates what `functions` returned.
  void add_symbols_from(ElfFile symbols);
  /// The same, but the caller answers for the build.
  void add_symbols_from(SymbolList symbols);
  /// Whether there is more than the dynamic symbols.
  bool has_symbol_table() const;
  /// The named functions: sorted, disjoint, each under the best of its names.
  std::span<const Function> functions() const;
  /// What the unwind table covers, sorted. An .eh_frame range is one function or fragment. An .ARM.exidx
  /// range starts with a function, but may hold several.
  std::span<const AddressRange> unwind_ranges() const;
  std::optional<AddressRange> unwind_range_at(uint64_t address) const;
  /// Whether .eh_frame says that the stack at `address` is not as a call leaves it.
  bool has_frame_at(uint64_t address) const;
  /// The named function around `address`, or else a nameless one from .eh_frame.
  std::optional<Function> function_at(uint64_t address) const;

private:
  std::vector<FunctionSymbol> read_all_function_symbols() const;
  std::span<const Import> linked_hooks() const;

  struct Contents;
  std::unique_ptr<Contents> contents_;
};

/// A program that is not position-independent uses its own PLT entry as the address of a library's function.
/// This is that function's name, or empty if `address` is no such entry.
std::string_view function_behind_plt_entry(const ElfFile& program, uint64_t address);

} // namespace tracer::binary
