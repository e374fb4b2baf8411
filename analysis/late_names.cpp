#include "analysis/late_names.h"

#include "analysis/module_symbols.h"

#include <map>

namespace tracer::analysis {

std::vector<trace::FunctionInfo> name_stripped_functions(const trace::Catalog& catalog,
                                                         const binary::SymbolSearch& search,
                                                         std::vector<std::string>& warnings) {
  std::map<trace::ModuleId, std::vector<size_t>> nameless;
  for (size_t id = 0; id < catalog.functions.size(); id++)
    if (catalog.functions[id].symbol.empty()) nameless[catalog.functions[id].module].push_back(id);

  const bool is_asked_for = !search.paths.empty() || !search.sysroot.empty();
  std::vector<trace::FunctionInfo> functions;
  for (const auto& [index, ids] : nameless) {
    const trace::Module& module = catalog.modules[index];
    if (module.build_id.empty() && !is_asked_for) continue; // The file of that name may be any other build.
    const ModuleSymbols found(catalog, index, search);
    if (is_asked_for) warnings.insert(warnings.end(), found.refusals().begin(), found.refusals().end());
    for (const size_t id : ids) {
      const auto symbol = found.function_at(catalog.functions[id].address);
      if (!symbol || symbol->name.empty()) continue;
      if (functions.empty()) functions = catalog.functions;
      functions[id].symbol = symbol->name;
      // Without symbols, the recorder may have known only the hook's address.
      functions[id].address = symbol->address;
      functions[id].size = static_cast<uint32_t>(symbol->size);
    }
  }
  std::vector<binary::ModuleIdentity> modules;
  modules.reserve(catalog.modules.size());
  for (const trace::Module& module : catalog.modules) modules.push_back({module.path, module.build_id});
  for (std::string& refusal : unused_symbol_file_warnings(search, modules))
    warnings.push_back(std::move(refusal));
  return functions;
}

} // namespace tracer::analysis
