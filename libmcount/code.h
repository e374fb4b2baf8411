// Making and changing executable memory.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

extern uintptr_t page_size;

/// Maps zeroes near a module. Returns zero if there is no room.
uintptr_t map_area(Range module, const abi::AreaRequest& request);
void unmap_area(Range area);

bool open_code(Range code);
/// Writes nothing if `expected` is given, and isn't what `code` holds.
bool write_code(Range code, const uint8_t* replacement, const uint8_t* expected);
bool close_code(Range code);

} // namespace tracer::runtime

#pragma GCC visibility pop
