#pragma once

#include "binary/machine.h"
#include "binary/values/type.h"

#include <string>

namespace tracer::values {

/// How the global or static variable at a link-time address reads as one scalar, by the DWARF in the file at
/// `path`. A struct that only wraps a scalar, as `std::atomic` does, counts as that. `Type::unknown` if the
/// variable isn't described.
Type::Kind scalar_kind_of_variable(const std::string& path, binary::Machine machine, uint64_t address);

} // namespace tracer::values
