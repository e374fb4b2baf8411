#pragma once

#include <cstdint>
#include <string_view>

namespace tracer::arch {

/// All that patching a function needs from the checks of its whole code, and of the jumps into it.
struct Verdict {
  uint32_t recipe_flags = 0;
  std::string_view refusal; ///< Static text. Empty if it can be patched.
};

} // namespace tracer::arch
