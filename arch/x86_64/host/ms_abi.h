#pragma once

#include "arch/common/code_reader.h"
#include "binary/values/signature.h"
#include "binary/values/value.h"

namespace tracer::arch::x86_64 {

/// Whether a function shows signs of Microsoft's calling convention, which gcc doesn't mark in DWARF.
/// `system_v` has its values where the usual convention puts them. `hook_site` may be zero.
bool looks_like_ms_abi(CodeReader& code, const binary::Function& function, uint64_t hook_site,
                       const values::Signature& signature, const values::CallValues& system_v);

} // namespace tracer::arch::x86_64
