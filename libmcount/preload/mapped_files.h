// Where the program has mapped files, for `front_end::may_be_in_file`. That may say so of too much memory,
// but never of too little. Nothing here takes a lock.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Within a `MappingChange` for all memory, which keeps readers out.
void add_mapped_file(Range range);

/// A bit for each entry. It is taken before the memory is given back, since another thread may then map a
/// file there at once.
using MappedFiles = uint64_t;
MappedFiles mapped_files_within(Range range);
void forget_mapped_files(MappedFiles files);

} // namespace tracer::runtime

#pragma GCC visibility pop
