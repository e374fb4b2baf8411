#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tracer::binary {

enum class Demangle : uint8_t {
  none,
  simple, ///< `std::vector::push_back`: no hash, parameters, return type or generic arguments.
  full,
};

/// Demangles a C++ or Rust symbol. Any other name comes back as it is, and so does one that is malformed or
/// would expand beyond 64 KB. Safe in any thread.
std::string demangle(std::string_view symbol, Demangle style);

/// With 64-bit time on a 32-bit machine, the C library's headers rename its functions: this gives `time` for
/// `__time64`. Any other name comes back as it is. Simple names have this done.
std::string_view without_time64(std::string_view symbol);

} // namespace tracer::binary
