// What the suffixes of a symbol such as `f.part.0.isra.0` say about a compiler's copy of a function.
#pragma once

#include <string_view>

namespace tracer::binary {

struct CloneName {
  std::string_view function; ///< Without any of the suffixes: `f`.
  /// The symbol that gcc made this from by changing its parameters, or else empty: `f.part.0`.
  std::string_view specialised_from = {};
  bool is_part = false;     ///< The rest of a function whose start was inlined. Not every call reaches it.
  bool is_fragment = false; ///< Cold code, which its function enters by a jump.

  /// Whether a call of the symbol is a call of `function`.
  bool is_whole() const { return !is_part && !is_fragment; }
  /// Whether it may take other parameters than `function` is declared with, or return nothing.
  bool has_own_signature() const { return is_part || !specialised_from.empty(); }
};

/// A symbol with no known suffix is its own `function`.
CloneName parse_clone_name(std::string_view symbol);

} // namespace tracer::binary
