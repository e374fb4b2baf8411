#pragma once

#include "binary/values/signature.h"

namespace tracer::values {

/// The signature of a common function of the C library, or of the C++ library's allocators, by its symbol.
std::optional<Signature> library_signature(std::string_view symbol, binary::Machine machine);

} // namespace tracer::values
