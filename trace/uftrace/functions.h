#pragma once

#include "trace/uftrace/values.h"
#include "trace/writer.h"

#include <unordered_map>

namespace tracer::trace::uftrace {

struct CalledFunction {
  FunctionId id = 0;
  bool forks = false;
  std::vector<ValueSpec> arguments = {};
  std::vector<ValueSpec> result = {};
};

/// Finds the function at an address, and describes it to the writer the first time.
class FunctionTable {
public:
  FunctionTable(const Folder& folder, Writer& writer);

  const CalledFunction& at(const Image& image, uint64_t address, uint64_t time);
  FunctionId event(PseudoKind kind, std::string_view label = {});
  /// With `is_outer`, the call is outside all of the program's.
  FunctionId kernel_function(const binary::SymbolList& symbols, uint64_t address, bool is_outer);
  const ValueDecoder& values() const { return values_; }

private:
  void check_count() const;
  CalledFunction describe(const Mapping* mapping, const Symbol* symbol, uint64_t offset);
  ModuleId module_id(const SymbolTable* module);
  uint64_t link_address(const Mapping* mapping) const;

  Writer& writer_;
  size_t word_size_;
  ValueSpecs argument_specs_;
  ValueSpecs result_specs_;
  ValueDecoder values_;
  std::map<const SymbolTable*, ModuleId> modules_;
  std::map<std::pair<const SymbolTable*, uint64_t>, CalledFunction> functions_; ///< By module and offset.
  std::map<std::string, FunctionId> events_;
  std::map<std::pair<uint64_t, bool>, FunctionId> kernel_functions_;

  /// Caches the last image's addresses, except those that dlclose could reuse.
  const Image* cached_image_ = nullptr;
  std::unordered_map<uint64_t, const CalledFunction*> cache_;
};

} // namespace tracer::trace::uftrace
