// Unwinders call this for each return stub that they pass. It imports nothing from them, since a program can
// have its own copy.
#include "libmcount/personality.h"

#include "libmcount/edges.h"
#include "libmcount/events.h"
#include "libmcount/filter.h"

namespace tracer::runtime {

constexpr int continue_unwinding = 8;

void append_unwind(uintptr_t sp) {
  const FilterUpdate filter(sp);
  filter.unwind();
  append(abi::EventKind::unwind, 0, sp);
}

#ifdef __arm__

/// libgcc's context starts with flags, which are zero or nearly all ones, and has r0 to r15 next.
static bool is_libgcc(const uintptr_t* context) { return context[0] == 0 || context[0] >= 0xffff0000; }

/// LLVM's is a C++ object with r0 to r15 from word 2 on. Its `step` copies lr to pc, and finds the next
/// entry.
static void step_llvm(uintptr_t* context) {
  constexpr int lr = 16;
  constexpr int pc = 17;
  constexpr int step = 8;
  context[lr] = edge_of(context[pc]).return_address;
  (*reinterpret_cast<int (***)(uintptr_t*, bool)>(context))[step](context, false);
}

/// LLVM aborts if it unwinds a frame that has the handler's sp, as the last stub's does. So that stub takes
/// two turns: the first changes both numbers, and the second puts them back. Returns whether this was the
/// first.
static bool takes_another_turn(uintptr_t& sp, uintptr_t& handler_sp) {
  if (sp == handler_sp) {
    sp += 2;
    handler_sp += 1;
    return true;
  }
  if (sp & 2) handler_sp = sp -= 2;
  return false;
}

/// On ARM the routine unwinds the frame itself.
extern "C" int tracer_personality(uint32_t state, uintptr_t* exception, uintptr_t* context) {
  constexpr uint32_t action_mask = 3;
  constexpr uint32_t unwind_frame_starting = 1;
  constexpr int lr = 15;
  constexpr int pc = 16;
  constexpr int llvm_sp = 15;
  constexpr int handler_sp = 8;
  const bool is_unwinding = (state & action_mask) == unwind_frame_starting;
  if (is_libgcc(context))
    context[lr] = context[pc] = edge_of(context[pc]).return_address;
  else if (is_unwinding && takes_another_turn(context[llvm_sp], exception[handler_sp]))
    return continue_unwinding;
  else
    step_llvm(context);
  if (is_unwinding) append_unwind(address_of(__builtin_frame_address(0)));
  return continue_unwinding;
}

#else

/// To enter a handler, the nongnu libunwind overwrites the word that it took the return address from. That
/// must not be the edge's, so the dead call's own slot gets the address back. It only throws on x86-64.
/// Its context has the CFA and the pc in words 2 and 3, where no other unwinder's has an edge's address.
static void restore_slot_for_nongnu([[maybe_unused]] const uintptr_t* context) {
#ifdef __x86_64__
  if (!is_stub(context[3] - TRACER_POOL_SIZE)) return;
  reinterpret_cast<uintptr_t*>(context[2] & -8)[-1] =
      reinterpret_cast<const Edge*>(context[3])->return_address;
#endif
}

extern "C" int tracer_personality(int /*version*/, int actions, uint64_t /*kind*/, void* /*exception*/,
                                  const uintptr_t* context) {
  constexpr int cleanup_phase = 2;
  if (!(actions & cleanup_phase)) return continue_unwinding;
  restore_slot_for_nongnu(context);
  append_unwind(address_of(__builtin_frame_address(0)));
  return continue_unwinding;
}

#endif

} // namespace tracer::runtime
