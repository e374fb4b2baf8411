// This process's mappings of the memory that abi/session.h draws. Nothing is written to a mapping until it
// has shown the session's secret.
#pragma once

#include "libmcount/session_address.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

// Each returns null if it fails.

/// Sets `ids` if it had to ask the recorder.
abi::Session* map_session(const SessionAddress& address, abi::TaskIds& ids);
/// Maps it the first time. In a memfd that takes no descriptor, id or permission.
abi::Slab* map_slab(const SessionAddress& address, uint32_t number, const ProcessLock&);
/// Of a slab that `map_slab` has returned.
abi::Slot& mapped_slot(uint32_t number);

/// When a recording is over, and no thread is in the runtime.
void unmap_windows();

/// Whether one of these mappings starts there.
bool is_window(uintptr_t start);

} // namespace tracer::runtime

#pragma GCC visibility pop
