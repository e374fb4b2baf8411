// What a function takes and returns.
#pragma once

#include "binary/elf_file.h"
#include "binary/values/type.h"

namespace tracer::values {

/// A part of a parameter, as a DWARF expression places it.
struct Piece {
  enum Kind : uint8_t {
    missing,
    constant,    ///< The number in `offset`.
    in_register, ///< In the low bytes of `base`.
    in_memory,   ///< At `base` + `offset`.
    indirect,    ///< At the address that is stored there.
  };

  /// Beside DWARF's register numbers: the caller's stack pointer.
  static constexpr uint32_t frame_top = UINT32_MAX;

  Kind kind = missing;
  uint32_t base = 0;
  int64_t offset = 0;
  uint32_t size = 0;
  bool is_after_prologue = false; ///< `base` counts with the value that the prologue gives it.
};

struct LocationRange {
  binary::AddressRange code;
  std::vector<Piece> pieces; ///< None if the value would have to be computed.
};

struct Parameter {
  const Type* type = &unknown_type();
  std::vector<LocationRange> locations = {}; ///< The first few, in the order of the code.
  /// Only its address is passed. LLVM can describe the stack slot of that as if it held the value itself.
  bool is_never_on_stack = false;
  std::string_view name = {};
};

struct Signature {
  /// How far the function's own code and its callers keep to the platform's calling convention.
  enum class Convention : uint8_t {
    standard,
    /// LLVM optimised it: it may pass nothing for an unused parameter, and change more at link time.
    probably_standard,
    rust,      ///< Its result goes by Rust's rules. Only DWARF can tell where the parameters are.
    rust_or_c, ///< The same, unless it is `extern "C"`, which DWARF doesn't mark.
    changed,   ///< Only DWARF can tell where the parameters are, and nothing where the result is.
  };

  std::vector<Parameter> parameters;
  const Type* result = nullptr; ///< Null if it returns nothing.
  bool is_variadic = false;
  Convention convention = Convention::standard;
  bool is_in_other_language = false; ///< Than C, C++ and Rust. Then nothing else is known.

  bool is_rust() const { return convention == Convention::rust || convention == Convention::rust_or_c; }
};

} // namespace tracer::values
