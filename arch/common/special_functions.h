#pragma once

#include <cstdint>
#include <string_view>

namespace tracer::arch {

enum class Special : uint8_t {
  no,
  returns_twice,
  looks_at_caller,
  unwinder,       ///< Runs while the stack is being unwound.
  own_convention, ///< Its callers count on more than the usual calling convention.
  never_shown,    ///< Belongs to the instrumentation or to start-up, and not to the program.
};

/// How the function with this symbol differs from an ordinary one.
Special special_kind(std::string_view name);

/// Whether -P passes over it without a word.
bool is_never_patched(std::string_view name);

/// Whether it looks at its caller only for some arguments, which the runtime checks on the way to it.
bool is_checked_by_runtime(std::string_view name);

} // namespace tracer::arch
