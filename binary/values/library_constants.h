#pragma once

#include "binary/machine.h"
#include "binary/values/type.h"

namespace tracer::values {

/// The set of Linux's constants that a letter of library_functions.cpp stands for, or null. Lives for ever.
const Type* library_constants(char letter, binary::Machine machine);

/// For the low byte of errno.
const Type& error_byte_type();

} // namespace tracer::values
