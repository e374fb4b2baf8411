#pragma once

#include "arch/common/code_reader.h"

namespace tracer::arch {

constexpr std::string_view not_decodable = "it has an instruction that can't be decoded";
constexpr std::string_view not_called = "it is not entered by a call";

/// Why the function would notice, or not survive, a return address that isn't its caller's. Or empty.
std::string_view check_return_address(CodeReader& code, const binary::Function& function);

} // namespace tracer::arch
