// Runs the programs of abi/values.h.
#pragma once

#include "libmcount/sites.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Where a program is kept. Zero stands for none.
using ProgramHandle = uint32_t;

/// Asks the recorder the first time.
ProgramHandle program_for(const Site& site);
/// Carries out `OrderKind::set_program`.
void set_program(uintptr_t site, const uint8_t* program, uint32_t size, const ProcessLock&);

/// Whether any site of this process has values.
bool has_programs();
bool wants_result(ProgramHandle program);
/// Whether the assembly can record the entry of such a call, once it has an edge.
bool assembly_takes_arguments(ProgramHandle program, const machine::Call& call);
uint32_t id_of(ProgramHandle program);

// These append the `enter` or `leave` event, with its values.
bool append_arguments(ProgramHandle program, uint32_t edge, const uintptr_t* registers, uintptr_t frame_top,
                      uintptr_t sp);
void append_result(ProgramHandle program, uint32_t edge, const uintptr_t* registers, uintptr_t frame_top);

} // namespace tracer::runtime

#pragma GCC visibility pop
