// What safe_reads.h needs to know of the program's memory.
#pragma once

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Must come before the program can load a library or start a thread.
void note_lasting_memory();

} // namespace tracer::runtime

#pragma GCC visibility pop
