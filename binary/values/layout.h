#pragma once

#include "abi/values.h"
#include "binary/values/value.h"

namespace tracer::values {

/// How to read what the runtime has copied at an entry or an exit.
struct Layout {
  uint32_t word_size = 0;
  std::vector<abi::Step> steps = {};
  std::vector<Value> values = {}; ///< The arguments, or the one result.
  bool is_variadic = false;

  bool has_future() const { return !steps.empty() && steps.front().is_of_future(); }
};

} // namespace tracer::values
