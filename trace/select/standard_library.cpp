#include "trace/select/standard_library.h"

#include "binary/demangle.h"

#include <algorithm>
#include <re2/re2.h>

namespace tracer::select {
namespace {

using binary::Demangle;

bool is_standard_cxx(std::string_view symbol) {
  constexpr std::string_view prefixes[] = {"std::",        "__gnu_cxx::",  "__gnu_debug::",
                                           "__cxxabiv1::", "__pstl::",     "__gthread_",
                                           "__cxa_",       "operator new", "operator delete"};
  const std::string name = binary::demangle(symbol, Demangle::simple);
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

bool is_standard_crate(std::string_view crate) {
  return crate == "std" || crate == "core" || crate == "alloc" || crate == "hashbrown" || crate == "__rustc";
}

/// These names show generic code as it was written, so any other crate in one makes it the user's.
bool is_standard_legacy_rust(std::string_view symbol) {
  static const RE2 path_start(R"((?:^|[^\w:])(\w+)::)");
  const std::string name = binary::demangle(symbol, Demangle::full);
  re2::StringPiece rest(name);
  bool has_path = false;
  for (std::string crate; RE2::FindAndConsume(&rest, path_start, &crate); has_path = true) {
    if (!is_standard_crate(crate)) return false;
    if (!name.starts_with('<')) return true;
    rest.remove_prefix(
        std::min(rest.size(), std::string_view(rest.data(), rest.size()).find_first_of(" <>,")));
  }
  return has_path;
}

/// The crate of `Trait` in a name that starts with `<Type as Trait>`.
std::string_view trait_crate(std::string_view name) {
  constexpr std::string_view keyword = " as ";
  int depth = 0;
  for (size_t at = 1; at < name.size(); ++at) {
    depth += (name[at] == '<') - (name[at] == '>' && name[at - 1] != '-');
    if (depth != 0 || !name.substr(at).starts_with(keyword)) continue;
    const std::string_view trait = name.substr(at + keyword.size());
    return trait.substr(0, trait.find_first_of("[:"));
  }
  return {};
}

/// These symbols start with the crate that holds the code, except for a method that a trait provides.
bool is_standard_v0_rust(std::string_view symbol) {
  static const RE2 first_crate(R"(_R(?:N[a-zA-Z]|I|[MX](?:s[[:alnum:]]*_)?)*C(?:s[[:alnum:]]*_)?(\d+)_?)");
  re2::StringPiece rest(symbol.data(), symbol.size());
  size_t length = 0;
  if (RE2::Consume(&rest, first_crate, &length))
    return is_standard_crate({rest.data(), std::min(length, rest.size())});
  return is_standard_crate(trait_crate(binary::demangle(symbol, Demangle::full)));
}

} // namespace

bool is_standard_library(std::string_view symbol) {
  static const RE2 legacy_rust(R"(_ZN.*17h[0-9a-f]{16}E(\..*)?)");
  if (symbol.starts_with("_R")) return is_standard_v0_rust(symbol);
  if (RE2::FullMatch({symbol.data(), symbol.size()}, legacy_rust)) return is_standard_legacy_rust(symbol);
  return is_standard_cxx(symbol);
}

} // namespace tracer::select
