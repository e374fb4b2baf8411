#pragma once

#include <string_view>

namespace tracer::select {

/// Whether the mangled `symbol` belongs to the standard library of C++ or Rust.
bool is_standard_library(std::string_view symbol);

} // namespace tracer::select
