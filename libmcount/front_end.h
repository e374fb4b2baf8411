// What the runtime's core needs from the code that brought it into the process. preload/ is that code for
// LD_PRELOAD, and inject/ for ptrace. The core itself uses no dynamic linker, C library or thread-local
// variable.
#pragma once

#include "abi/injection.h"
#include "libmcount/clock.h"
#include "libmcount/system.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime::front_end {

struct ProcessFacts {
  const char* session_address; ///< See abi/session.h. Null if the process isn't to be traced.
  uintptr_t thread_offset;     ///< From each thread's thread pointer to a zeroed `ThreadState` of its own.
  uintptr_t page_size;
  uintptr_t hardware_capabilities;
  uintptr_t main_stack_top;
  ClockFunction* clock_gettime; ///< The vDSO's, or null.
  uintptr_t detour_handler = 0; ///< `tracer_detour`, if the front end defines what that calls.
};

// These must leave errno and the vector registers as they were.

/// Whether the others may be called yet.
bool is_ready();
ProcessFacts describe_process();
void on_session_joined();
/// The calling thread has got its first ring.
void on_new_thread();

// Only the injected runtime has these.

/// Where it is loaded.
uintptr_t own_address();
/// The first hook has run.
void on_first_call(const ProcessLock&);
/// False while other threads may be running the code that orders are about.
bool changes_code_itself();
/// Returns false if the change must not be made.
bool note_change(const abi::CodeChange& change);
void forget_changes(Range code);
void set_original(uintptr_t stand_in, uintptr_t address);

/// Of the calling thread, at the exit of a library call. Null if that isn't known.
const int* find_errno();

// For safe_reads.h.

/// Whether the page stays mapped for as long as no `MappingChange` is made.
bool is_lasting(uintptr_t page);
/// Whether the program has mapped a file or a device there. The modules don't count.
bool may_be_in_file(uintptr_t address);
/// Whether the process's seccomp filters are just those that `abi::Session::tried_filters` counts.
bool has_only_tried_filters();
/// As far as it reaches now. Empty if that isn't known.
Range main_heap();
/// False if that isn't known.
bool has_one_thread();

} // namespace tracer::runtime::front_end

#pragma GCC visibility pop
