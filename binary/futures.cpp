#include "binary/futures.h"

#include "binary/clone_name.h"

#include <string>

namespace tracer::binary {
namespace {

bool has_part(std::string_view symbol, std::string_view part) {
  return symbol.find(part) != std::string_view::npos;
}

/// One of a coroutine's, or a number. The last character spares most symbols a search.
bool may_have_suffix(std::string_view symbol) {
  const char last = symbol.empty() ? '\0' : symbol.back();
  const bool fits = last == 'r' || last == 'e' || last == 'y' || last == 'p' || (last >= '0' && last <= '9');
  return fits && has_part(symbol, ".");
}

FutureRole rust_v0_role(std::string_view symbol) {
  if (symbol.starts_with("_RNC")) return FutureRole::rust_poll;
  const bool is_drop = symbol.starts_with("_RINvNtC") && has_part(symbol, "4core3ptr13drop_in_placeNC");
  return is_drop ? FutureRole::rust_drop : FutureRole::none;
}

FutureRole rust_legacy_role(std::string_view symbol) {
  constexpr size_t hash_size = std::string_view("17h0123456789abcdefE").size();
  if (symbol.size() < hash_size) return FutureRole::none;
  symbol.remove_suffix(hash_size);
  if (symbol.ends_with("closure$u7d$$u7d$")) return FutureRole::rust_poll;
  const bool is_drop = symbol.ends_with("closure$u7d$$u7d$$GT$") && symbol.starts_with("_ZN4core3ptr");
  return is_drop ? FutureRole::rust_drop : FutureRole::none;
}

} // namespace

FutureRole future_role_of(std::string_view symbol) {
  if (may_have_suffix(symbol)) {
    const CloneName clone = parse_clone_name(symbol);
    if (!clone.is_whole() || clone.has_own_signature()) return FutureRole::none;
    symbol = clone.function;
    if (symbol.ends_with(".actor")) return FutureRole::gcc_resume;
    if (symbol.ends_with(".resume")) return FutureRole::clang_resume;
    if (symbol.ends_with(".destroy") || symbol.ends_with(".cleanup")) return FutureRole::cxx_destroy;
  }
  if (symbol.starts_with("_R")) return rust_v0_role(symbol);
  return symbol.starts_with("_ZN") && symbol.ends_with('E') ? rust_legacy_role(symbol) : FutureRole::none;
}

bool is_future_panic(std::string_view symbol) {
  return (symbol.starts_with("_RNvNtNtC") || symbol.starts_with("_ZN4core9panicking")) &&
         has_part(symbol, "panic_const_async_fn_resumed");
}

/// clang adds a suffix to that symbol. gcc has it in the name of the parameter's type, after its length:
/// `_Z1fPZ1fiE11_Z1fi.Frame.actor`.
std::string_view coroutine_symbol(std::string_view symbol) {
  constexpr std::string_view frame = ".Frame";
  symbol = parse_clone_name(symbol).function;
  const size_t end = symbol.rfind(frame);
  for (size_t start = 1; end != std::string_view::npos && start < end; start++)
    if (symbol.substr(start).starts_with("_Z") &&
        symbol.substr(0, start).ends_with(std::to_string(end + frame.size() - start)))
      return symbol.substr(start, end - start);
  return symbol.substr(0, symbol.rfind('.'));
}

} // namespace tracer::binary
