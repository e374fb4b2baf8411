#include "binary/clone_name.h"

namespace tracer::binary {
namespace {

/// Removes the last dot and what follows it, and returns the latter. A symbol may start with a dot.
std::string_view take_last_word(std::string_view& symbol) {
  const size_t dot = symbol.rfind('.');
  if (dot == 0 || dot == std::string_view::npos) return {};
  const std::string_view word = symbol.substr(dot + 1);
  symbol = symbol.substr(0, dot);
  return word;
}

} // namespace

/// From the end, since Rust's legacy names have dots of their own, as in `core..part..Split`.
CloneName parse_clone_name(std::string_view symbol) {
  for (CloneName clone{symbol};; clone.function = symbol) {
    std::string_view word = take_last_word(symbol);
    const bool is_numbered = !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
    if (is_numbered) word = take_last_word(symbol);
    // These only tell static functions of one name apart, or keep the signature.
    const bool is_same_function =
        word == "lto_priv" || word == "llvm" || word == "__uniq" || word == "specialized";
    if (word == "cold")
      clone.is_fragment = true;
    else if (is_numbered && word == "part")
      clone.is_part = true;
    else if (is_numbered && (word == "constprop" || word == "isra"))
      clone.specialised_from = symbol;
    else if (!is_numbered || !is_same_function)
      return clone;
  }
}

} // namespace tracer::binary
