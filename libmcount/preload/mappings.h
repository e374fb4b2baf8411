// What safe_reads.h needs to know of the program's memory.
#pragma once

#include "abi/detour.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Must come before the program can load a library or start a thread.
void note_lasting_memory();

uintptr_t take_mapping_detour(const abi::Detour& detour, const uintptr_t* arguments);

} // namespace tracer::runtime

#pragma GCC visibility pop
