// Names for the functions of modules that were stripped when they were recorded.
#pragma once

#include "binary/symbol_file.h"
#include "trace/source.h"

namespace tracer::analysis {

/// The catalog's functions with the symbols that were found, or nothing if none were. Adds a warning for each
/// file that the user may have meant, and that is from another build.
std::vector<trace::FunctionInfo> name_stripped_functions(const trace::Catalog& catalog,
                                                         const binary::SymbolSearch& search,
                                                         std::vector<std::string>& warnings);

} // namespace tracer::analysis
