#include "recorder/modules/function_table.h"

#include "binary/demangle.h"
#include "utils/error.h"

namespace tracer::recorder {

std::string display_name(std::string_view symbol, uint64_t address) {
  return symbol.empty() ? fmt::format("<{:x}>", address) : binary::demangle(symbol, binary::Demangle::simple);
}

trace::FunctionId FunctionTable::add(Entry entry) {
  const trace::FunctionId id = writer_.add_function(entry.module, entry.address, entry.kind);
  if (!entry.symbol.empty())
    writer_.write(
        trace::FunctionName{.id = id, .symbol = entry.symbol, .library = entry.library, .size = entry.size});
  function_count_ += entry.kind != trace::FunctionKind::event;
  while (id >= entries_.size()) entries_.emplace_back(); // An earlier run may have had the ids before it.
  entries_[id] = std::move(entry);
  return id;
}

trace::FunctionId FunctionTable::event(trace::PseudoKind kind, std::string_view label) {
  const auto [place, is_new] = events_.try_emplace(pseudo_name(kind, label));
  auto& [name, id] = *place;
  if (!is_new) return id;
  id = add({.kind = trace::FunctionKind::event, .pseudo = kind, .symbol = name});
  selection_.add_function(id, facts_without_file(entries_[id]));
  return id;
}

trace::FunctionId FunctionTable::kernel_function(uint64_t address, std::string_view name, bool is_outer) {
  const auto [place, is_new] = kernel_functions_.try_emplace({address, is_outer});
  if (!is_new) return place->second;
  const auto kind = is_outer ? trace::FunctionKind::outer_system_call : trace::FunctionKind::kernel;
  const trace::FunctionId id =
      add({.module = trace::format::max_ids, .address = address, .kind = kind, .symbol = std::string(name)});
  selection_.add_function(id, facts_without_file(entries_[id]));
  return place->second = id;
}

std::vector<FunctionTable::Entry> FunctionTable::entries_without_file() const {
  std::vector<Entry> found;
  for (const auto& [name, id] : events_) found.push_back(entries_[id]);
  for (const auto& [key, id] : kernel_functions_) found.push_back(entries_[id]);
  return found;
}

select::FunctionFacts FunctionTable::facts_without_file(const Entry& entry) {
  return {shown_pseudo_name(entry.pseudo, entry.symbol), entry.symbol, entry.kind, entry.pseudo,
          entry.kind == trace::FunctionKind::event ? "" : trace::kernel_module};
}

bool FunctionTable::wants_call_site(const Edge& edge) const {
  constexpr uint32_t made_elsewhere =
      abi::tail_call | abi::made_up_return | abi::called_by_kernel | abi::cyg_leave | abi::cyg_leave_by_jump;
  if (edge.flags & (made_elsewhere | inlined)) return false;
  if (selection_.options().call_sites) return true;
  return selection_.uses(select::Actions::call_site) &&
         selection_.possible_flags(selection_.actions(edge.function)) & select::Actions::call_site;
}

uint32_t FunctionTable::call_site(trace::ModuleId module, uint64_t return_address) {
  // No call is shorter than two bytes, and in Thumb code a return address is odd.
  const uint64_t address = return_address - 2;
  trace::Numbering::Ids& ids = writer_.numbering().call_sites;
  if (ids.size() == trace::format::max_ids) return Edge::never;
  const auto [entry, is_new] = ids.try_emplace(fmt::format("{} {}", module, address), ids.size());
  if (is_new) writer_.write(trace::CallSite{entry->second, module, address});
  return entry->second;
}

std::string FunctionTable::name_of(trace::FunctionId function) const {
  return display_name(entries_[function].symbol, entries_[function].address);
}

void FunctionTable::note_missing_exits(trace::FunctionId function, std::string_view cause,
                                       std::string_view cure) {
  if (without_exits_.insert(function).second)
    omissions_.add({"functions' exits", 1, name_of(function), std::string(cause), std::string(cure)});
}

} // namespace tracer::recorder
