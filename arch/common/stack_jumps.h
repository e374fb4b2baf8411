// Finds the jumps out of calls that go through no function of the C library: `__builtin_longjmp`, and
// assembly that does the same. They set the stack pointer, and soon jump to an address from a register or
// from memory:
//
//   mov 8(%rax), %rdx
//   mov 16(%rax), %rsp
//   mov (%rax), %rbp
//   jmp *%rdx             A probe here has the stack pointer that the jump lands with.
#pragma once

#include "arch/common/instruction_set.h"

namespace tracer::arch {

using FunctionTest = std::function<bool(const binary::Function&)>;

/// The addresses of their last instructions, with the Thumb bit. It looks only in traced functions and in
/// `.cold` parts, since other code may leave the runtime no stack or no thread pointer.
std::vector<uint64_t> find_stack_jumps(const binary::ElfFile& file, const FunctionTest& is_traced);

} // namespace tracer::arch
