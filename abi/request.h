#pragma once

#include <stdint.h>

namespace tracer::abi {

/// What a program, a signal or a command can ask of a recording. include/tracer.h has the same numbers, and
/// programs have been built with them.
enum class Request : uint8_t { none, mark, counter, on, off, snapshot, finish };

inline constexpr uint32_t max_request_text = 256;

/// Starts a `request` attachment. The text follows.
struct RequestHeader {
  int64_t value;
  Request request;
};

} // namespace tracer::abi
