// What the relay has in place of the desk's libraries. The only names that it meets are those of events and
// of library calls: the desk has matched all functions against the filters.
#include "binary/demangle.h"
#include "recorder/session/untraced_programs.h"
#include "trace/select/standard_library.h"
#include "trace/select/suggestions.h"

#include <cxxabi.h>

namespace tracer {

std::string binary::demangle(std::string_view symbol, Demangle /*style*/) {
  std::string name(symbol);
  if (char* full =
          name.starts_with("_Z") ? ::abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr) {
    name.assign(full, strcspn(full, "("));
    free(full);
  }
  return name;
}

bool select::is_standard_library(std::string_view /*symbol*/) { return false; }

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real one sorts them.
std::string select::suggest(std::string_view /*typed*/, std::vector<std::string> /*names*/) { return ""; }

std::optional<recorder::Diagnosis> recorder::diagnose_untraced_file(const std::string& /*name*/) {
  return {};
}

} // namespace tracer
