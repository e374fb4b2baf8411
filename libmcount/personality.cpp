// Unwinders call this for each return stub that they pass. It imports nothing from them, since a program can
// have its own copy.
#include "libmcount/edges.h"
#include "libmcount/events.h"

namespace tracer::runtime {

constexpr int continue_unwinding = 8;

#ifdef __arm__

/// On ARM the routine unwinds the frame itself. libgcc keeps r14 and r15 in words 15 and 16 of the context,
/// and LLVM's libunwind in 16 and 17.
extern "C" int tracer_personality(uint32_t state, void* /*exception*/, uintptr_t* context) {
  constexpr uint32_t action_mask = 3;
  constexpr uint32_t unwind_frame_starting = 1;
  for (int word = 15; word <= 17; word++)
    if (is_stub(context[word])) context[word] = edge_of(context[word]).return_address;
  if ((state & action_mask) == unwind_frame_starting)
    append(abi::EventKind::unwind, 0, address_of(__builtin_frame_address(0)));
  return continue_unwinding;
}

#else

extern "C" int tracer_personality(int /*version*/, int actions) {
  constexpr int cleanup_phase = 2;
  if (actions & cleanup_phase) append(abi::EventKind::unwind, 0, address_of(__builtin_frame_address(0)));
  return continue_unwinding;
}

#endif

} // namespace tracer::runtime
