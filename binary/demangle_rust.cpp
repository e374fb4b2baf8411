// Rust names, legacy and v0. Both schemes give a function the same short name wherever they can.
#include "binary/demanglers.h"

#define HAVE_DECL_BASENAME 1 // Without this, libiberty's header redeclares basename.
#include <libiberty/demangle.h>

#include <algorithm>
#include <cctype>

namespace tracer::binary {
namespace {

constexpr size_t npos = std::string_view::npos;

std::optional<std::string> print(const std::string& symbol, int options) {
  return collect_text([&](TextSink sink, void* context) {
    return rust_demangle_callback(symbol.c_str(), options, sink, context);
  });
}

/// A binder (`FG<count>_`, `DG<count>_`) makes libiberty count that far, at times without printing. The same
/// letters may be part of a name or a hash: then the symbol is still valid when they are changed.
bool has_huge_binder(const std::string& symbol) {
  constexpr std::string_view base_62 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::string changed = symbol;
  for (size_t at = symbol.find('G', 1); at != npos; at = symbol.find('G', at + 1)) {
    const bool follows_type = symbol[at - 1] == 'F' || symbol[at - 1] == 'D';
    if (follows_type && std::min(symbol.find_first_not_of(base_62, at), symbol.size()) > at + 2)
      changed[at] = 'g';
  }
  return changed != symbol && !print(changed, 0);
}

/// The first place outside all angle brackets where `wanted` starts.
size_t find_unnested(std::string_view text, std::string_view wanted) {
  int depth = 0;
  for (size_t i = 0; i < text.size(); i++) {
    if (text[i] == '>' && i > 0 && text[i - 1] == '-') continue;
    if (depth == 0 && text.substr(i).starts_with(wanted)) return i;
    if (text[i] == '<') depth++;
    if (text[i] == '>') depth--;
  }
  return npos;
}

bool is_named_type(std::string_view type) {
  return type.find("::") != npos && type.find_first_of(" &*([") == npos;
}

// NOLINTBEGIN(misc-no-recursion): bounded by `depth`
std::string shorten(std::string_view path, int depth);

/// What owns the methods of `<Type>`, `<Type as Trait>`, `<impl Type>` or `<impl Trait for Type>`: the type
/// if it has a path, or else the trait.
std::string owner_of(std::string_view inside, int depth) {
  std::string_view type = inside.substr(inside.starts_with("impl ") ? 5 : 0);
  std::string_view trait;
  if (const size_t as = find_unnested(type, " as "); as != npos) {
    trait = type.substr(as + 4);
    type = type.substr(0, as);
  } else if (const size_t split = find_unnested(type, " for "); split != npos) {
    trait = type.substr(0, split);
    type = type.substr(split + 5);
  }
  std::string name = shorten(type, depth);
  return is_named_type(name) || trait.empty() ? name : shorten(trait, depth);
}

std::string shorten(std::string_view path, int depth) {
  constexpr int max_depth = 32;
  if (depth == max_depth) return "_";
  std::string name;
  for (size_t open = path.find('<'); open != npos; open = path.find('<')) {
    name += path.substr(0, open);
    path.remove_prefix(open + 1);
    const std::string_view inside = path.substr(0, find_unnested(path, ">"));
    path.remove_prefix(std::min(inside.size() + 1, path.size()));
    if (name.empty() || inside.starts_with("impl ")) {
      const std::string owner = owner_of(inside, depth + 1);
      if (is_named_type(owner)) name.clear();
      name += owner;
    } else if (name.ends_with("::")) {
      name.resize(name.size() - 2);
    }
  }
  return name += path;
}
// NOLINTEND(misc-no-recursion)

} // namespace

std::optional<std::string> demangle_rust(const std::string& symbol, Demangle style) {
  const bool is_v0 = symbol.starts_with("_R");
  if (is_v0 ? has_huge_binder(symbol) : symbol.find("17h") == npos) return std::nullopt;
  const std::string bare = symbol.substr(0, symbol.find(".llvm."));
  // The hash is all that tells a legacy name's instances apart. A v0 name has its generic arguments for that.
  if (style == Demangle::full) return print(bare, is_v0 ? 0 : DMGL_VERBOSE);
  const auto whole = print(bare, 0);
  if (!whole) return std::nullopt;
  return shorten(*whole, 0);
}

} // namespace tracer::binary
