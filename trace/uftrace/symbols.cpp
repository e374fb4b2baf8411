#include "trace/uftrace/symbols.h"

#include "utils/text.h"

#include <algorithm>

namespace tracer::trace::uftrace {

SymbolTable::SymbolTable(const Folder& folder, std::string path, std::string build_id)
    : path_(std::move(path)), build_id_(std::move(build_id)) {
  // Where two modules have one name, the second's files get the start of its build id too.
  std::string stem(file_name(path_));
  if (std::string longer = stem + "-" + build_id_.substr(0, 4); !folder.find(longer + ".sym").empty())
    stem = longer;
  read_symbols(folder.text(stem + ".sym"));
  read_debug_facts(folder.text(stem + ".dbg"));
}

/// Lines are `OFFSET [SIZE] TYPE NAME`, with nm's types, `P` for the PLT and `?` for the end of a run.
void SymbolTable::read_symbols(std::string_view text) {
  constexpr std::string_view build_id_line = "# build-id: ";
  std::vector<uint64_t> boundaries;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    if (line.starts_with(build_id_line) && build_id_.empty()) build_id_ = line.substr(build_id_line.size());
    const auto offset = leading_number(take_until(line, ' '), 16);
    const auto size = line.find(' ') == 1 ? 0 : leading_number(take_until(line, ' '), 16).value_or(0);
    const std::string_view type = take_until(line, ' ');
    if (!offset) continue;
    boundaries.push_back(*offset);
    if (type.find_first_of("TtWwP") == 0) symbols_.push_back({*offset, size, std::string(line), type == "P"});
    if (type.find_first_of("DdBb") == 0) variables_.try_emplace(*offset, line);
  }
  std::ranges::sort(boundaries);
  std::ranges::stable_sort(symbols_, {}, &Symbol::offset);
  for (Symbol& symbol : symbols_) {
    const auto next = std::ranges::upper_bound(boundaries, symbol.offset);
    if (symbol.size == 0 && next != boundaries.end()) symbol.size = *next - symbol.offset;
  }
}

/// `F: OFFSET NAME` starts a function, and is followed by its `L: LINE FILE`, `A:` and `R:`.
void SymbolTable::read_debug_facts(std::string_view text) {
  DebugFacts* function = nullptr;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    const std::string_view kind = take_until(line, ' ');
    if (kind == "E:") enumerations_.append(line).append(";");
    if (kind == "F:") function = &debug_facts_[leading_number(line, 16).value_or(0)];
    if (!function) continue;
    if (kind == "A:") function->arguments = line;
    if (kind == "R:") function->result = line;
    if (kind == "L:") {
      function->line = static_cast<uint32_t>(leading_number(take_until(line, ' ')).value_or(0));
      function->file = line;
    }
  }
}

const Symbol* SymbolTable::find(uint64_t offset) const {
  const auto after = std::ranges::upper_bound(symbols_, offset, {}, &Symbol::offset);
  return after != symbols_.begin() && offset - after[-1].offset < after[-1].size ? &after[-1] : nullptr;
}

std::string_view SymbolTable::variable_at(uint64_t offset) const {
  const auto found = variables_.find(offset);
  return found == variables_.end() ? std::string_view() : found->second;
}

DebugFacts SymbolTable::debug_facts(const Symbol& symbol) const {
  const auto found = debug_facts_.find(symbol.offset);
  return found == debug_facts_.end() ? DebugFacts() : found->second;
}

} // namespace tracer::trace::uftrace
