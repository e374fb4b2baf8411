#pragma once

#include "binary/values/dwarf_entry.h"
#include "binary/values/signature.h"

namespace tracer::values {

/// Where a parameter is in the first stretches of `function`, whose code is at `code`.
std::vector<LocationRange> read_locations(const DwarfEntry& parameter, const Type& type,
                                          const DwarfEntry& function, binary::AddressRange code);

} // namespace tracer::values
