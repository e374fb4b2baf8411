// The symbols of a trace's module, from whatever file has them now.
#pragma once

#include "binary/symbol_file.h"
#include "trace/source.h"

namespace tracer::analysis {

struct ModuleSymbol {
  uint64_t address = 0; ///< At link time.
  uint64_t size = 0;
  std::string_view name; ///< Mangled.
  bool is_library_call = false;
};

class ModuleSymbols {
public:
  ModuleSymbols(const trace::Catalog& catalog, trace::ModuleId module, const binary::SymbolSearch& search);
  ModuleSymbols(const ModuleSymbols&) = delete;

  /// Its functions, variables and library calls, in no order. Empty if no file was found.
  std::vector<ModuleSymbol> all() const;
  std::optional<binary::Function> function_at(uint64_t address) const;
  /// One sentence for each file that has the module's name, and can't be used.
  const std::vector<std::string>& refusals() const { return found_.refusals; }

private:
  void place_list(const trace::Catalog& catalog, trace::ModuleId module);

  binary::SymbolFile found_;
  std::optional<binary::ElfFile> itself_; ///< The traced file, unless that is `found_.file`.
  std::vector<binary::Function> listed_;  ///< Those of `found_.list`, if there is no file.
  uint64_t list_start_ = 0;
};

} // namespace tracer::analysis
