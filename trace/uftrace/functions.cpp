#include "trace/uftrace/functions.h"

#include "utils/error.h"
#include "utils/units.h"

namespace tracer::trace::uftrace {

FunctionTable::FunctionTable(const Folder& folder, Writer& writer)
    : writer_(writer), word_size_(folder.word_size()), argument_specs_(folder, ValueSpecs::Side::arguments),
      result_specs_(folder, ValueSpecs::Side::result), values_(folder) {}

const CalledFunction& FunctionTable::at(const Image& image, uint64_t address, uint64_t time) {
  if (cached_image_ != &image) cache_ = {};
  cached_image_ = &image;
  if (const auto cached = cache_.find(address); cached != cache_.end()) return *cached->second;

  const Mapping* mapping = image.find(address, time);
  const SymbolTable* module = mapping ? mapping->module : nullptr;
  const Symbol* symbol = mapping ? module->find(address - mapping->start) : nullptr;
  const uint64_t offset = symbol ? symbol->offset : address - (mapping ? mapping->start : 0);
  const auto [entry, is_new] = functions_.try_emplace({module, offset});
  if (is_new) entry->second = describe(mapping, symbol, offset);
  if (mapping && mapping->opened_at == 0) cache_[address] = &entry->second;
  return entry->second;
}

void FunctionTable::check_count() const {
  if (functions_.size() + kernel_functions_.size() + events_.size() >= format::max_ids)
    fail("the trace has calls to over {} functions, so it must be damaged", format_count(format::max_ids));
}

CalledFunction FunctionTable::describe(const Mapping* mapping, const Symbol* symbol, uint64_t offset) {
  check_count();
  const SymbolTable* module = mapping ? mapping->module : nullptr;
  const FunctionKind kind =
      symbol && symbol->is_library_call ? FunctionKind::library_call : FunctionKind::ordinary;
  const FunctionId id = writer_.add_function(module_id(module), link_address(mapping) + offset, kind);
  if (!symbol) return {id};

  const DebugFacts facts = module->debug_facts(*symbol);
  const auto size = symbol->is_library_call ? 0 : static_cast<uint32_t>(symbol->size);
  writer_.write(FunctionName{id, symbol->name, facts.file, facts.line, "", size});
  return {.id = id,
          .forks = symbol->name == "fork" || symbol->name == "vfork" || symbol->name == "daemon",
          .arguments = argument_specs_.find(*module, *symbol),
          .result = result_specs_.find(*module, *symbol)};
}

ModuleId FunctionTable::module_id(const SymbolTable* module) {
  const auto [entry, is_new] = modules_.try_emplace(module);
  if (!is_new) return entry->second;
  if (!module) return entry->second = writer_.add_module("", "");
  values_.add_enumerations(module->enumerations());
  return entry->second = writer_.add_module(module->path(), module->build_id());
}

/// The folder doesn't say which programs are position-independent. The others lie where linkers put them.
uint64_t FunctionTable::link_address(const Mapping* mapping) const {
  constexpr uint64_t arm_start = 0x10000;
  constexpr uint64_t i386_start = 0x8048000;
  if (!mapping) return 0;
  const uint64_t start = mapping->start;
  const bool is_fixed = word_size_ == 8 ? start <= UINT32_MAX : start == arm_start || start == i386_start;
  return is_fixed ? start : 0;
}

FunctionId FunctionTable::kernel_function(const binary::SymbolList& symbols, uint64_t address,
                                          bool is_outer) {
  const auto [entry, is_new] = kernel_functions_.try_emplace({address, is_outer});
  if (!is_new) return entry->second;
  check_count();
  const Symbol* symbol = symbols.find(address);
  entry->second = writer_.add_function(format::max_ids,
                                       symbol ? symbol->offset - symbols.functions.front().offset : address,
                                       is_outer ? FunctionKind::outer_system_call : FunctionKind::kernel);
  if (symbol) writer_.write(FunctionName{entry->second, symbol->name});
  return entry->second;
}

FunctionId FunctionTable::event(PseudoKind kind, std::string_view label) {
  const auto [entry, is_new] = events_.try_emplace(pseudo_name(kind, label));
  if (!is_new) return entry->second;
  check_count();
  return entry->second = writer_.add_pseudo_function(kind, label);
}

} // namespace tracer::trace::uftrace
