#include "binary/elf_tables.h"

#include <map>

namespace tracer::binary {
namespace {

/// Far above what any linker writes.
constexpr size_t max_dynamic_entries = 16384;

/// libelf's view of a table, cut to the whole entries that the file holds.
Elf_Data* table_at(const ElfFile& file, Elf* elf, uint64_t address, uint64_t size, Elf_Type type) {
  const Bytes bytes = file.bytes_at(address, std::min<uint64_t>(size, INT32_MAX));
  const size_t entry_size = gelf_fsize(elf, type, 1, EV_CURRENT);
  if (address == 0 || entry_size == 0 || bytes.size() < entry_size) return nullptr;
  return elf_getdata_rawchunk(elf, bytes.data() - file.image().data(), bytes.size() / entry_size * entry_size,
                              type);
}

/// No tag gives the symbol table's size, but linkers put another table right behind it.
uint64_t symbol_table_size(const ElfFile& file, std::map<int64_t, uint64_t>& tags) {
  if (const Section* section = file.section(".dynsym")) return section->addresses.size();
  const uint64_t start = tags[DT_SYMTAB];
  uint64_t end = UINT64_MAX;
  for (const int64_t tag : {DT_STRTAB, DT_HASH, DT_GNU_HASH, DT_VERSYM, DT_RELA, DT_REL, DT_JMPREL})
    if (tags[tag] > start) end = std::min(end, tags[tag]);
  return end - start;
}

bool read_relocation(const DynamicTables::Relocations& table, int index, GElf_Rela& out) {
  if (table.has_addends) return gelf_getrela(table.data, index, &out) != nullptr;
  GElf_Rel relocation;
  if (gelf_getrel(table.data, index, &relocation) == nullptr) return false;
  out = {relocation.r_offset, relocation.r_info, 0};
  return true;
}

Import make_import(const GElf_Sym& symbol, Bytes strings, Machine machine) {
  const unsigned type = GELF_ST_TYPE(symbol.st_info);
  return {.name = string_at(strings, symbol.st_name),
          .is_data = type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE,
          .has_own_convention =
              machine == Machine::aarch64 && (symbol.st_other & STO_AARCH64_VARIANT_PCS) != 0};
}

/// Zero past the table's end.
uint32_t hash_word(Bytes table, uint64_t index) {
  return index < table.size() / 4 ? ByteReader(table.subspan(static_cast<size_t>(index * 4))).u32() : 0;
}

/// The symbols that a hash table has in this name's chain.
std::vector<uint32_t> symbols_hashed_like(const DynamicTables& tables, const std::string& name) {
  constexpr size_t max_chain_length = 4096;
  std::vector<uint32_t> chain;
  if (const uint32_t bucket_count = hash_word(tables.gnu_hash, 0)) {
    const auto word = [&](uint64_t index) { return hash_word(tables.gnu_hash, index); };
    const uint64_t buckets = 4 + uint64_t{word(2)} * (tables.word_size / 4); // Past the Bloom filter.
    const uint32_t first_symbol = std::max(word(1), 1U);
    for (uint32_t i = word(buckets + elf_gnu_hash(name.c_str()) % bucket_count);
         i >= first_symbol && chain.size() < max_chain_length; i++) {
      chain.push_back(i);
      if (word(buckets + bucket_count + (i - word(1))) & 1) break;
    }
  } else if (const uint64_t count = hash_word(tables.hash, 0)) {
    for (uint32_t i = hash_word(tables.hash, 2 + elf_hash(name.c_str()) % count);
         i != STN_UNDEF && chain.size() < max_chain_length; i = hash_word(tables.hash, 2 + count + i))
      chain.push_back(i);
  }
  return chain;
}

} // namespace

std::optional<GElf_Sym> find_definition(const DynamicTables& tables, std::string_view name,
                                        bool (*is_wanted)(const GElf_Sym&)) {
  GElf_Sym symbol;
  for (const uint32_t index : symbols_hashed_like(tables, std::string(name)))
    if (index <= INT32_MAX && gelf_getsym(tables.symbols, static_cast<int>(index), &symbol) != nullptr &&
        symbol.st_shndx != SHN_UNDEF && is_wanted(symbol) &&
        string_at(tables.strings, symbol.st_name) == name)
      return symbol;
  return std::nullopt;
}

std::string_view string_at(Bytes table, uint64_t offset) {
  // The limit keeps many symbols that share one endless string from taking quadratic time.
  constexpr size_t max_length = 65536;
  if (offset >= table.size()) return {};
  const std::string_view text = as_text(table).substr(static_cast<size_t>(offset), max_length);
  const size_t length = text.find('\0');
  return length == std::string_view::npos && text.size() < max_length ? std::string_view()
                                                                      : text.substr(0, length);
}

DynamicTables read_dynamic_tables(const ElfFile& file, Elf* elf, uint64_t dynamic) {
  std::map<int64_t, uint64_t> tags;
  std::vector<uint64_t> needed;
  Elf_Data* entries = table_at(file, elf, dynamic, max_dynamic_entries * sizeof(GElf_Dyn), ELF_T_DYN);
  GElf_Dyn entry;
  for (int i = 0; gelf_getdyn(entries, i, &entry) != nullptr && entry.d_tag != DT_NULL; i++) {
    tags[entry.d_tag] = entry.d_un.d_val;
    if (entry.d_tag == DT_NEEDED) needed.push_back(entry.d_un.d_val);
  }

  DynamicTables tables;
  tables.strings = file.bytes_at(tags[DT_STRTAB], tags[DT_STRSZ]);
  for (const uint64_t name : needed) tables.info.needed.push_back(string_at(tables.strings, name));
  tables.info.soname = string_at(tables.strings, tags[DT_SONAME]);
  tables.info.rpath = string_at(tables.strings, tags[DT_RPATH]);
  tables.info.runpath = string_at(tables.strings, tags[DT_RUNPATH]);
  tables.info.binds_now =
      tags.contains(DT_BIND_NOW) || (tags[DT_FLAGS] & DF_BIND_NOW) != 0 || (tags[DT_FLAGS_1] & DF_1_NOW) != 0;
  tables.info.has_text_relocations = tags.contains(DT_TEXTREL) || (tags[DT_FLAGS] & DF_TEXTREL) != 0;
  tables.is_executable_pie = (tags[DT_FLAGS_1] & DF_1_PIE) != 0;
  tables.symbols = table_at(file, elf, tags[DT_SYMTAB], symbol_table_size(file, tags), ELF_T_SYM);
  if (tags[DT_GNU_HASH] != 0) tables.gnu_hash = file.bytes_at(tags[DT_GNU_HASH]);
  if (tags[DT_HASH] != 0) tables.hash = file.bytes_at(tags[DT_HASH]);
  tables.word_size = file.is_64_bit() ? 8 : 4;

  const auto add_relocations = [&](int64_t address_tag, int64_t size_tag, bool has_addends) {
    const Elf_Type type = has_addends ? ELF_T_RELA : ELF_T_REL;
    tables.relocations.push_back({table_at(file, elf, tags[address_tag], tags[size_tag], type), has_addends});
  };
  add_relocations(DT_RELA, DT_RELASZ, true);
  add_relocations(DT_REL, DT_RELSZ, false);
  add_relocations(DT_JMPREL, DT_PLTRELSZ, tags[DT_PLTREL] == DT_RELA);
  return tables;
}

std::vector<Import> read_imports(const DynamicTables& tables, Machine machine) {
  if (machine == Machine::other) return {};
  const MachineDescription description = describe(machine);
  std::vector<Import> imports;
  for (const auto& table : tables.relocations) {
    GElf_Rela relocation;
    for (int i = 0; read_relocation(table, i, relocation); i++) {
      const uint64_t type = GELF_R_TYPE(relocation.r_info);
      // With -z mark-plt, a jump slot's addend only says where its PLT entry is.
      if (type != description.jump_slot_relocation &&
          (type != description.global_data_relocation || relocation.r_addend != 0))
        continue;
      GElf_Sym symbol;
      if (gelf_getsym(tables.symbols, static_cast<int>(GELF_R_SYM(relocation.r_info)), &symbol) == nullptr)
        continue;
      Import import = make_import(symbol, tables.strings, machine);
      import.slot = relocation.r_offset;
      import.is_jump_slot = type == description.jump_slot_relocation;
      if (!import.name.empty()) imports.push_back(import);
    }
  }
  std::ranges::sort(imports, {}, &Import::slot);
  // DT_RELA may include DT_JMPREL.
  const auto same_slot = [](const Import& a, const Import& b) { return a.slot == b.slot; };
  imports.erase(std::unique(imports.begin(), imports.end(), same_slot), imports.end());
  return imports;
}

} // namespace tracer::binary
