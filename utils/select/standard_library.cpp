#include "utils/select/standard_library.h"

#include "utils/binary/demangle.h"

#include <algorithm>
#include <span>

namespace tracer::select {
namespace {

constexpr std::string_view cxx_prefixes[] = {"std::",        "__gnu_cxx::",  "__gnu_debug::",
                                             "__cxxabiv1::", "__pstl::",     "__gthread_",
                                             "__cxa_",       "operator new", "operator delete"};
constexpr std::string_view rust_prefixes[] = {"std::", "core::", "alloc::", "hashbrown::", "__rustc::"};

bool starts_with_any(std::string_view name, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

/// A C++ program may well have a namespace `core` of its own.
bool is_rust(std::string_view symbol) {
  constexpr size_t hash_size = 3 + 16;
  const size_t hash = symbol.rfind("17h");
  return symbol.starts_with("_R") || (hash != std::string_view::npos && hash + hash_size < symbol.size() &&
                                      symbol[hash + hash_size] == 'E');
}

/// A type with no path is built in or a parameter: `i32`, `&T`, `[T]`.
bool is_standard_type(std::string_view type) {
  const size_t path_end = type.find("::");
  if (path_end == std::string_view::npos) return true;
  return starts_with_any(type.substr(type.find_last_of("<&*[( ", path_end) + 1), rust_prefixes);
}

/// `<Type as Trait>::method` is the user's if either the type or the trait is.
bool is_standard_rust(std::string_view name) {
  if (!name.starts_with('<')) return starts_with_any(name, rust_prefixes);
  const std::string_view qualified = name.substr(1, name.find(">::") - 1);
  const size_t as = qualified.rfind(" as ");
  return is_standard_type(qualified.substr(0, as)) &&
         (as == std::string_view::npos || is_standard_type(qualified.substr(as)));
}

} // namespace

bool is_standard_library(std::string_view symbol) {
  const std::string name = binary::demangle(symbol, binary::Demangle::simple);
  return is_rust(symbol) ? is_standard_rust(name) : starts_with_any(name, cxx_prefixes);
}

} // namespace tracer::select
