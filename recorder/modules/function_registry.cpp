#include "recorder/modules/function_registry.h"

#include "binary/source_lines.h"
#include "recorder/modules/blocking_calls.h"
#include "utils/error.h"

namespace tracer::recorder {
namespace {

select::FunctionFacts facts_of(const Module* module, uint64_t address) {
  const auto symbol =
      (module ? module->file().function_at(address) : std::nullopt).value_or(binary::Function{});
  return {.name = {}, .symbol = symbol.name, .size = static_cast<uint32_t>(symbol.size)};
}

select::FunctionFacts facts_of(const binary::Import& import, const Module* provider) {
  return {.name = {},
          .symbol = import.name,
          .kind = trace::FunctionKind::library_call,
          .library = provider ? provider->file_name() : ""};
}

} // namespace

FunctionRegistry::ModuleEntry& FunctionRegistry::entry_of(const Module* module) {
  const auto [entry, is_new] = modules_.try_emplace(module);
  if (!is_new) return entry->second;
  binary::ModuleIdentity& identity = entry->second.identity;
  identity = module ? binary::identify_module(module->file(), module->path())
                    : binary::ModuleIdentity{"[unknown]", ""};
  entry->second.id = writer_.add_module(identity.path, identity.build_id, identity.checksums);
  modules_by_id_[entry->second.id] = module;
  return entry->second;
}

trace::ModuleId FunctionRegistry::module_id(const Module* module) { return entry_of(module).id; }

std::string_view FunctionRegistry::source_file(const Module& module, uint64_t address) {
  auto& files = entry_of(&module).source_files;
  if (files) return (*files)[address];
  files.emplace();
  const auto debug = binary::find_debug_file(entry_of(&module).identity, symbol_search_);
  if (!debug.file) return {};
  std::vector<binary::AddressRange> ranges;
  for (const binary::Function& function : module.file().functions()) ranges.push_back(function.range());
  binary::SourceLines source(debug.file->path());
  const std::vector<binary::SourceLine> lines = source.find(ranges);
  for (size_t i = 0; i < ranges.size(); i++) (*files)[ranges[i].begin] = lines[i].file;
  return (*files)[address];
}

void FunctionRegistry::write_source_lines() {
  if (!selection_.options().call_sites) return;
  for (const auto& [module, known] : modules_) {
    std::vector<trace::FunctionId> ids;
    std::vector<binary::AddressRange> ranges;
    for (const auto& [address, id] : known.functions) {
      if (entry(id).kind != trace::FunctionKind::ordinary) continue;
      ids.push_back(id);
      ranges.push_back({address, address + entry(id).size});
    }
    if (!module || ids.empty()) continue;
    try {
      const auto debug = binary::find_debug_file(known.identity, symbol_search_);
      if (!debug.file) continue;
      binary::SourceLines source(debug.file->path());
      const std::vector<binary::SourceLine> lines = source.find(ranges);
      for (size_t i = 0; i < ids.size(); i++)
        writer_.write(trace::FunctionName{
            .id = ids[i], .source_file = std::string(lines[i].file), .source_line = lines[i].line});
    } catch (const Error&) { // A reader tries again, and says what is wrong.
    }
  }
}

trace::FunctionId FunctionRegistry::add_function(const Module* module, uint64_t address,
                                                 select::FunctionFacts facts) {
  const trace::FunctionId id = add({module_id(module), address, facts.kind, facts.pseudo,
                                    std::string(facts.symbol), std::string(facts.library), facts.size});
  if (selection_.is_active()) selection_.add_function(id, with_name_and_place(facts, module, address));
  return id;
}

select::FunctionFacts FunctionRegistry::facts_about(trace::FunctionId function) {
  const Entry& known = entry(function);
  const Module* module = is_event(function) ? nullptr : modules_by_id_[known.module];
  return with_name_and_place({{}, known.symbol, known.kind, known.pseudo, {}, known.library, {}, known.size},
                             module, known.address);
}

/// The name lasts until the next call.
select::FunctionFacts FunctionRegistry::with_name_and_place(select::FunctionFacts facts, const Module* module,
                                                            uint64_t address) {
  const select::FilterOptions& options = selection_.options();
  if (!options.functions.empty()) facts.name = last_name_ = display_name(facts.symbol, address);
  if (module) facts.module = module->path();
  if (module && !options.locations.empty()) facts.source_file = source_file(*module, address);
  return facts;
}

trace::FunctionId FunctionRegistry::function(const Module* module, uint64_t address) {
  const auto [entry, is_new] = entry_of(module).functions.try_emplace(address);
  if (is_new) entry->second = add_function(module, address, facts_of(module, address));
  return entry->second;
}

trace::FunctionId FunctionRegistry::library_call(const Module& caller, const binary::Import& import,
                                                 const Module* provider) {
  const auto [entry, is_new] = entry_of(&caller).functions.try_emplace(import.slot);
  if (is_new) entry->second = add_function(&caller, import.slot, facts_of(import, provider));
  return entry->second;
}

std::optional<LockFunction> FunctionRegistry::lock_function(const Module& module,
                                                            const arch::ThunkSite& thunk) {
  if (!watches_locks_) return std::nullopt;
  auto function = as_lock_function(module, thunk.import ? thunk.import->name : thunk.function.name,
                                   thunk.import != nullptr);
  if (function) lock_callers_.insert(&module);
  return function;
}

std::optional<LockFunction> FunctionRegistry::lock_function(Module& module, const arch::HookSite& site) {
  if (!watches_locks_) return std::nullopt;
  const auto [sites, is_new] = rust_lock_sites_.try_emplace(&module);
  if (is_new) sites->second = find_rust_lock_sites(module);
  const auto found = sites->second.find(site.address);
  return found == sites->second.end() ? std::nullopt : std::optional(found->second);
}

abi::SiteActions FunctionRegistry::actions_of(const Module* module, uint64_t address) {
  if (!runtime_filters_) return {};
  const select::FunctionFacts facts = with_name_and_place(facts_of(module, address), module, address);
  return actions_for_runtime(selection_.predict(facts), selection_);
}

abi::SiteActions FunctionRegistry::actions_of(const Module& caller, const binary::Import& import,
                                              const Module* provider) {
  if (!runtime_filters_) return {};
  const select::FunctionFacts facts = with_name_and_place(facts_of(import, provider), &caller, import.slot);
  abi::SiteActions actions = actions_for_runtime(selection_.predict(facts), selection_);
  // That has a brief function of -N reported too, which then hides the sleep.
  if (selection_.uses(select::Actions::notrace) && is_blocking_call(facts.name))
    actions.flags |= abi::SiteActions::report;
  return actions;
}

} // namespace tracer::recorder
