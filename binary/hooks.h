#pragma once

#include "abi/recipe.h"

#include <optional>
#include <string_view>

namespace tracer::binary {

inline constexpr std::string_view hook_names[] = {"mcount", "_mcount", "__gnu_mcount_nc", "__fentry__",
                                                  "__cyg_profile_func_enter"};

/// The entry hook that compilers call by this name, if any.
inline std::optional<abi::Hook> hook_named(std::string_view name) {
  if (name == "mcount" || name == "_mcount" || name == "__gnu_mcount_nc") return abi::Hook::mcount;
  if (name == "__fentry__") return abi::Hook::fentry;
  if (name == "__cyg_profile_func_enter") return abi::Hook::cyg_profile;
  return std::nullopt;
}

} // namespace tracer::binary
