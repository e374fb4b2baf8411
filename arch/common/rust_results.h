#pragma once

#include "arch/common/value_rules.h"

namespace tracer::arch {

/// Where a Rust function returns its result. An indirect one is left without the place of its address.
/// Nothing if that hangs on something that DWARF doesn't tell, such as `repr(C)`.
std::optional<values::Value> place_rust_result(const Type& type, const ValueRules& rules, uint32_t word_size);

} // namespace tracer::arch
