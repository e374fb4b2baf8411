#pragma once

#include "binary/values/signature.h"
#include "binary/values/value.h"

namespace tracer::values {

/// The signature of a common function of the C library, or of the C++ library's allocators, by its symbol.
std::optional<Signature> library_signature(std::string_view symbol, binary::Machine machine);

/// Once such a signature has been placed, joins the values that tell of each other: a buffer and its length,
/// a format and its arguments, a result and errno. `has_errno` is false if the runtime may read another errno
/// than the function sets.
void relate_library_values(std::string_view symbol, bool has_errno, CallValues& call);

} // namespace tracer::values
