#include "binary/address_index.h"
#include "binary/clone_name.h"
#include "binary/elf_tables.h"
#include "binary/other_symbols.h"
#include "binary/variant_functions.h"
#include "utils/huge_pages.h"

#include <set>
#include <tuple>

namespace tracer::binary {
namespace {

/// Of two names for one address the smaller wins: `malloc` over `__libc_malloc`, `f` over `f.localalias`.
auto alias_rank(const FunctionSymbol& symbol) {
  const std::string_view name = symbol.function.name;
  return std::tuple(symbol.function.size == 0, symbol.binding == STB_LOCAL, name.find_first_not_of('_'),
                    symbol.binding == STB_WEAK, name.size(), name);
}

/// How far a function may reach, if nothing follows it.
uint64_t end_of_code(const ElfFile& file, uint64_t address) {
  for (const Section& section : file.sections())
    if (section.executable && section.addresses.contains(address)) return section.addresses.end;
  return address + file.bytes_at(address).size();
}

template <typename Symbol>
std::string_view find_undefined(Bytes symbols, Bytes strings, uint64_t address) {
  for (ByteReader reader(symbols); reader.remaining() >= sizeof(Symbol);) {
    const auto symbol = reader.read<Symbol>();
    if (symbol.st_shndx == SHN_UNDEF && symbol.st_value == address) return string_at(strings, symbol.st_name);
  }
  return {};
}

/// Calls `visit(name, symbol)` for each symbol of this type that the file defines.
template <typename Visit>
void for_each_symbol(const ElfFile& file, unsigned type, Visit visit) {
  const auto read = [&](auto symbol, const Section* symbols, const Section* strings) {
    if (!symbols || !strings) return;
    for (ByteReader reader(symbols->bytes); reader.remaining() >= sizeof symbol;) {
      symbol = reader.read<decltype(symbol)>();
      if (GELF_ST_TYPE(symbol.st_info) != type || symbol.st_shndx == SHN_UNDEF) continue;
      const std::string_view name = string_at(strings->bytes, symbol.st_name);
      visit(name.substr(0, name.find('@')), symbol);
    }
  };
  for (const auto& [symbols, strings] : {std::pair(".dynsym", ".dynstr"), std::pair(".symtab", ".strtab")}) {
    if (file.is_64_bit())
      read(Elf64_Sym(), file.section(symbols), file.section(strings));
    else
      read(Elf32_Sym(), file.section(symbols), file.section(strings));
  }
}

} // namespace

std::vector<Variable> read_variables(const ElfFile& file) {
  std::vector<Variable> variables;
  for_each_symbol(file, STT_OBJECT, [&](std::string_view name, const auto& symbol) {
    const bool is_literal = name.empty() || name.starts_with(".L") || name.starts_with("anon.");
    if (symbol.st_size != 0 && !is_literal)
      variables.push_back({{symbol.st_value, uint64_t{symbol.st_value} + symbol.st_size}, name});
  });
  const auto start = [](const Variable& variable) { return variable.addresses.begin; };
  std::ranges::stable_sort(variables, {}, start);
  const auto are_aliases = [&](const Variable& a, const Variable& b) { return start(a) == start(b); };
  variables.erase(std::unique(variables.begin(), variables.end(), are_aliases), variables.end());
  return variables;
}

std::vector<NamedVariable> find_variables(const ElfFile& file, std::string_view text) {
  std::vector<NamedVariable> found;
  std::set<std::pair<std::string_view, uint64_t>> seen;
  for_each_symbol(file, STT_OBJECT, [&](std::string_view name, const auto& symbol) {
    if (name.find(text) != std::string_view::npos && seen.emplace(name, symbol.st_value).second)
      found.push_back({name, {symbol.st_value, uint64_t{symbol.st_value} + symbol.st_size}});
  });
  return found;
}

std::unordered_set<std::string_view> read_global_functions(const ElfFile& file) {
  std::unordered_set<std::string_view> names;
  for_each_symbol(file, STT_FUNC, [&](std::string_view name, const auto& symbol) {
    if (GELF_ST_BIND(symbol.st_info) == STB_GLOBAL) names.insert(name);
  });
  return names;
}

std::vector<uint64_t> read_variant_functions(const ElfFile& file) {
  std::vector<uint64_t> addresses;
  for (const Section* symbols : {file.section(".dynsym"), file.section(".symtab")})
    for (ByteReader reader(symbols ? symbols->bytes : Bytes()); reader.remaining() >= sizeof(Elf64_Sym);)
      if (const auto symbol = reader.read<Elf64_Sym>();
          (symbol.st_other & STO_AARCH64_VARIANT_PCS) != 0 && symbol.st_shndx != SHN_UNDEF)
        addresses.push_back(symbol.st_value);
  std::ranges::sort(addresses);
  return addresses;
}

Function function_of(const GElf_Sym& symbol, std::string_view name, Machine machine) {
  const bool is_thumb = describe(machine).has_thumb && (symbol.st_value & 1) != 0;
  return {symbol.st_value - (is_thumb ? 1 : 0), symbol.st_size, name, is_thumb,
          parse_clone_name(name).is_fragment};
}

void read_function_symbols(Elf_Data* symbols, Bytes strings, Machine machine,
                           std::vector<FunctionSymbol>& out) {
  GElf_Sym symbol;
  if (symbols) reserve_large(out, out.size() + symbols->d_size / sizeof(Elf32_Sym));
  for (int i = 0; gelf_getsym(symbols, i, &symbol) != nullptr; i++) {
    if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
    std::string_view name = string_at(strings, symbol.st_name);
    name = name.substr(0, name.find('@')); // the symbol version
    if (name.empty()) continue;
    out.push_back({function_of(symbol, name, machine), static_cast<uint8_t>(GELF_ST_BIND(symbol.st_info))});
  }
}

std::vector<Function> arrange_functions(const std::vector<FunctionSymbol>& symbols, const ElfFile& file) {
  const auto address_of = [](const FunctionSymbol& symbol) { return symbol.function.address; };
  const auto is_better = [](const FunctionSymbol& a, const FunctionSymbol& b) {
    return alias_rank(a) < alias_rank(b);
  };
  std::vector<Function> functions;
  reserve_large(functions, symbols.size());
  for (const uint32_t position : AddressIndex(symbols, address_of).order(symbols, address_of, is_better))
    if (const Function& function = symbols[position].function;
        functions.empty() || functions.back().address != function.address)
      functions.push_back(function);

  for (size_t i = 0; i < functions.size(); i++) {
    Function& function = functions[i];
    if (function.size == 0) function.size = end_of_code(file, function.address) - function.address;
    const uint64_t next = i + 1 < functions.size() ? functions[i + 1].address : UINT64_MAX;
    function.size = std::min(function.size, next - function.address);
  }
  return functions;
}

std::string_view function_behind_plt_entry(const ElfFile& program, uint64_t address) {
  const Section* symbols = program.section(".dynsym");
  const Section* strings = program.section(".dynstr");
  if (program.type() != FileType::fixed_address || !symbols || !strings) return {};
  return program.is_64_bit() ? find_undefined<Elf64_Sym>(symbols->bytes, strings->bytes, address)
                             : find_undefined<Elf32_Sym>(symbols->bytes, strings->bytes, address);
}

} // namespace tracer::binary
