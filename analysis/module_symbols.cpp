#include "analysis/module_symbols.h"

#include "binary/elf_tables.h"
#include "binary/other_symbols.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tracer::analysis {
namespace {

binary::Machine machine_of(const trace::Session& session) {
  const auto* found = std::ranges::find(binary::all_machines, session.machine, binary::machine_name);
  return found == std::end(binary::all_machines) ? binary::Machine::other : *found;
}

const binary::Function* function_around(std::span<const binary::Function> sorted, uint64_t address) {
  const binary::Function* function = binary::last_at_or_before(sorted, address, &binary::Function::address);
  return function && function->range().contains(address) ? function : nullptr;
}

/// Zero unless the module's calls are all in these functions. Higher for each that is at a start.
size_t rate_fit(const trace::Catalog& catalog, trace::ModuleId module,
                std::span<const binary::Function> functions) {
  size_t fit = 1;
  for (const trace::FunctionInfo& called : catalog.functions) {
    if (called.module != module || called.kind != trace::FunctionKind::ordinary) continue;
    const binary::Function* function = function_around(functions, called.address);
    if (!function) return 0;
    fit += function->address == called.address;
  }
  return fit;
}

} // namespace

ModuleSymbols::ModuleSymbols(const trace::Catalog& catalog, trace::ModuleId module,
                             const binary::SymbolSearch& search) {
  const trace::Module& traced = catalog.modules[module];
  found_ = binary::find_symbol_file({traced.path, traced.build_id, traced.checksums}, search);
  if (!traced.build_id.empty()) itself_ = binary::ElfFile::try_open(search.sysroot + traced.path);
  if (itself_ && itself_->build_id() != traced.build_id) itself_.reset();
  if (found_.file) return;
  if (itself_) {
    found_.move_to(*itself_);
    found_.file = std::exchange(itself_, std::nullopt);
  } else if (found_.list) {
    place_list(catalog, module);
  }
}

/// A list counts from the module's first address, which only the module has. Linkers use one of a few.
void ModuleSymbols::place_list(const trace::Catalog& catalog, trace::ModuleId module) {
  size_t best = 0;
  for (const uint64_t first_address : {0, 0x10000, 0x200000, 0x400000}) {
    std::vector<binary::Function> functions =
        found_.list->own_functions(first_address, machine_of(catalog.session));
    const size_t fit = rate_fit(catalog, module, functions);
    if (fit == best) listed_.clear();
    if (fit <= best) continue;
    listed_ = std::move(functions);
    list_start_ = first_address;
    best = fit;
  }
  if (listed_.empty())
    found_.refusals.push_back(
        fmt::format("{} is not used: it doesn't say where {} was linked. Put that back, or "
                    "give its unstripped copy",
                    found_.list->path, catalog.modules[module].path));
}

std::vector<ModuleSymbol> ModuleSymbols::all() const {
  std::vector<ModuleSymbol> symbols;
  if (found_.file) {
    for (const binary::Function& function : found_.file->functions())
      symbols.push_back({function.address, function.size, function.name});
    for (const binary::Variable& variable : read_variables(*found_.file))
      symbols.push_back({variable.addresses.begin, variable.addresses.size(), variable.symbol});
    for (const binary::Import& import : (itself_ ? *itself_ : *found_.file).imports())
      if (!import.is_data) symbols.push_back({import.slot, 0, import.name, true});
  } else if (found_.list && !listed_.empty()) {
    for (const auto* listed : {&found_.list->functions, &found_.list->variables})
      for (const binary::ListedSymbol& symbol : *listed)
        symbols.push_back({list_start_ + symbol.offset, symbol.size, symbol.name, symbol.is_library_call});
  }
  return symbols;
}

std::optional<binary::Function> ModuleSymbols::function_at(uint64_t address) const {
  if (found_.file) return found_.file->function_at(address);
  const binary::Function* function = function_around(listed_, address);
  return function ? std::optional(*function) : std::nullopt;
}

} // namespace tracer::analysis
