#include "trace/uftrace/symbols.h"

#include <algorithm>

namespace tracer::trace::uftrace {

SymbolTable::SymbolTable(const Folder& folder, std::string path, std::string build_id)
    : path_(std::move(path)), build_id_(std::move(build_id)) {
  const std::vector<std::string> stems = binary::symbol_list_stems(path_, build_id_);
  const std::string& stem = folder.find(stems.front() + ".sym").empty() ? stems.back() : stems.front();
  symbols_ = binary::SymbolList(folder.text(stem + ".sym"));
  if (build_id_.empty()) build_id_ = symbols_.build_id;
  read_debug_facts(folder.text(stem + ".dbg"));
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

uint64_t SymbolTable::end() const {
  return symbols_.functions.empty() ? 0 : symbols_.functions.back().offset + symbols_.functions.back().size;
}

std::string_view SymbolTable::variable_at(uint64_t offset) const {
  const auto found = std::ranges::lower_bound(symbols_.variables, offset, {}, &Symbol::offset);
  return found == symbols_.variables.end() || found->offset != offset ? std::string_view() : found->name;
}

DebugFacts SymbolTable::debug_facts(const Symbol& symbol) const {
  const auto found = debug_facts_.find(symbol.offset);
  return found == debug_facts_.end() ? DebugFacts() : found->second;
}

} // namespace tracer::trace::uftrace
