// Values are stored with no types or sizes. Those follow from the -A, -R and -a that uftrace was given.
#pragma once

#include "trace/uftrace/symbols.h"

#include <functional>

namespace tracer::trace::uftrace {

/// Such as `arg2/x16%rsi`.
struct ValueSpec {
  char format = 'd';
  size_t size = 0;       ///< In bytes. Strings have their own.
  std::string type;      ///< The name of a struct or an enumeration.
  std::string place;     ///< `arg2`, `retval` or `%rsi`.
  bool is_exact = false; ///< Whether it was given for the function's name, rather than for a pattern.
};

/// The specs of either arguments or results.
class ValueSpecs {
public:
  enum class Side : uint8_t { arguments, result };

  ValueSpecs(const Folder& folder, Side side);

  std::vector<ValueSpec> find(const SymbolTable& module, const Symbol& symbol) const;

private:
  struct Rule {
    std::function<bool(const std::string&)> matches;
    bool is_exact = true;
    std::string items; ///< Specs, and perhaps a module. With no specs, the automatic ones apply.
  };

  std::vector<ValueSpec> parse(std::string_view items) const;

  Side side_;
  size_t word_size_;
  bool is_automatic_;
  std::vector<Rule> rules_;
  std::map<std::string, std::string> well_known_; ///< The specs of library functions, by symbol.
};

} // namespace tracer::trace::uftrace
