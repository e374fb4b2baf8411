#pragma once

#include "arch/common/code_reader.h"

namespace tracer::arch {

constexpr std::string_view not_decodable = "it has an instruction that can't be decoded";
constexpr std::string_view reads_own_return = "it reads its own return address";
constexpr std::string_view not_called = "it is not entered by a call";

/// Why the function would notice, or not survive, a return address that isn't its caller's. Or empty.
std::string_view check_return_address(CodeReader& code, const binary::Function& function);

/// Whether it loads its return address from the stack, at or after `from`.
bool loads_return_slot(CodeReader& code, const binary::Function& function, uint64_t from);

} // namespace tracer::arch
