#include "binary/symbol_list.h"

#include "binary/elf_tables.h"
#include "utils/error.h"
#include "utils/file.h"
#include "utils/scanning.h"
#include "utils/text.h"

namespace tracer::binary {

/// Lines are `OFFSET [SIZE] TYPE NAME`, with nm's types, `P` for the PLT and `?` for the end of a run.
SymbolList::SymbolList(std::string_view text, std::string path) : path(std::move(path)) {
  constexpr std::string_view build_id_line = "# build-id: ";
  std::vector<uint64_t> boundaries;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    if (line.starts_with(build_id_line)) build_id = line.substr(build_id_line.size());
    const auto offset = leading_number(take_until(line, ' '), 16);
    const auto size = line.find(' ') == 1 ? 0 : leading_number(take_until(line, ' '), 16).value_or(0);
    const std::string_view type = take_until(line, ' ');
    const std::string_view name = take_until(line, '\t'); // The kernel adds its module's.
    if (!offset) continue;
    boundaries.push_back(*offset);
    if (type.find_first_of("TtWwP") == 0)
      functions.push_back({*offset, size, std::string(name), type == "P"});
    if (type.find_first_of("DdBb") == 0) variables.push_back({*offset, size, std::string(name)});
  }
  std::ranges::sort(boundaries);
  for (std::vector<ListedSymbol>* symbols : {&functions, &variables}) {
    std::ranges::stable_sort(*symbols, {}, &ListedSymbol::offset);
    for (ListedSymbol& symbol : *symbols) {
      const auto next = std::ranges::upper_bound(boundaries, symbol.offset);
      if (symbol.size == 0 && next != boundaries.end()) symbol.size = *next - symbol.offset;
    }
  }
}

std::optional<SymbolList> SymbolList::try_open(const std::string& path) try {
  if (!path.ends_with(".sym") || !is_regular_file(path)) return std::nullopt;
  constexpr size_t largest = 1 << 30;
  const MappedFile file(path);
  if (file.bytes().size() > largest || as_text(file.bytes()).starts_with(ELFMAG)) return std::nullopt;
  return SymbolList(as_text(file.bytes()), path);
} catch (const Error&) {
  return std::nullopt;
}

const ListedSymbol* SymbolList::find(uint64_t offset) const {
  const auto* found = last_at_or_before(std::span(functions), offset, &ListedSymbol::offset);
  return found && offset - found->offset < found->size ? found : nullptr;
}

std::vector<Function> SymbolList::own_functions(uint64_t first_address, Machine machine) const {
  const uint64_t start = first_address & ~uint64_t{0xfff};
  std::vector<Function> own;
  for (const ListedSymbol& listed : functions) {
    GElf_Sym symbol = {};
    symbol.st_value = start + listed.offset;
    symbol.st_size = listed.size;
    if (!listed.is_library_call && !listed.name.empty())
      own.push_back(function_of(symbol, listed.name, machine));
  }
  return own;
}

/// Where two modules have one name, the second's files get the start of its build id too.
std::vector<std::string> symbol_list_stems(std::string_view module_path, std::string_view build_id) {
  const std::string name(file_name(module_path));
  return {fmt::format("{}-{}", name, build_id.substr(0, 4)), name};
}

} // namespace tracer::binary
