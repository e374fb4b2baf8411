// Copies the arguments of printf and its kin, whose types only the format tells.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

// These write `abi::FormatArgument`s into `room` bytes, and return their size. They may write a word more.

/// For a variadic function at its entry, with `named` words of other arguments.
uint32_t copy_format_arguments(uint8_t* output, uint32_t room, uintptr_t format, const uintptr_t* registers,
                               uintptr_t frame_top, uint32_t named);
/// For one that takes a `va_list`, which stays as it is.
uint32_t copy_listed_arguments(uint8_t* output, uint32_t room, uintptr_t format, uintptr_t list);

} // namespace tracer::runtime

#pragma GCC visibility pop
