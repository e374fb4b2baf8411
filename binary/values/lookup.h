// Finds one number or string among a call's values, for a condition to test.
#pragma once

#include "binary/values/contents.h"
#include "binary/values/spec.h"

namespace tracer::values {

/// What a condition asks about: `arg2`, `retval`, `errno`, `request->path`, `*count`.
struct Operand {
  std::optional<Spec> spec = {}; ///< Unless it is a parameter's name or errno.
  std::string name = {};
  bool is_errno = false;
  bool is_dereferenced = false;
  std::vector<std::string> fields = {}; ///< Names, or numbers from 0.

  bool is_of_result() const { return is_errno || (spec && spec->kind == Spec::result); }
};

/// Nothing of it is there if the value wasn't recorded.
struct Found {
  std::optional<uint64_t> integer = {}; ///< With its sign extended.
  bool is_signed = true;
  uint32_t size = 8;
  std::optional<double> real = {};
  std::optional<std::string> text = {};
  bool is_cut = false;
  std::string_view variant = {};      ///< The one in use, of a Rust enum with data.
  const Type* type = &unknown_type(); ///< For the names of its constants and variants.
};

/// `snapshot` has been loaded with `layout`, which is that of the arguments or the result as `operand` needs.
Found look_up(const Operand& operand, const Layout& layout, const Snapshot& snapshot);

} // namespace tracer::values
