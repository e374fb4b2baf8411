// A stub is one more frame for an unwinder, in both of its passes, which doubles the time of a throw. This
// spares the shared libgcc those frames. It stands in for the function that finds a frame's unwind entry:
//
//    _Unwind_RaiseException, or another pass
//      uw_frame_state_for(context)
//        _Unwind_Find_FDE(context->ra - 1, &context->bases)
//
// If `ra` is a stub, it puts the real address there, and gives the entry for that. The stack stays as it is.
// Where anything is not as expected, libgcc goes by the stubs' own entries.
#include "libmcount/preload/libgcc_shortcut.h"

#include "libmcount/edges.h"
#include "libmcount/personality.h"
#include "libmcount/preload/symbols.h"

#include <link.h>

namespace tracer::runtime {

#ifdef __arm__

/// There libgcc has no such function, and leaves a stub's frame to our personality routine.
void prepare_libgcc_shortcut() {}

#else

/// `dwarf_eh_bases`, and what comes before that in an `_Unwind_Context`. Every copy of libgcc has to agree on
/// it, since they read each other's.
struct EntryBases {
  uintptr_t text;
  uintptr_t data;
  uintptr_t function;

  uintptr_t& return_address() { return reinterpret_cast<uintptr_t*>(this)[-2]; }
};

namespace {

const link_map* libgcc;

template <typename Function = void>
Function* in_libgcc(const char* name) {
  return reinterpret_cast<Function*>(find_in(libgcc, name));
}

const void* find_entry(uintptr_t address, EntryBases* bases) {
  static void* known;
  return find_next_once<decltype(find_entry)>(known, "_Unwind_Find_FDE")(address, bases);
}

bool returns_into(uintptr_t return_address, const char* function) {
  EntryBases bases{};
  return find_entry(return_address - 1, &bases) && bases.function == address_of(in_libgcc(function));
}

/// Where `uw_frame_state_for` calls us from, and how far above our frame its own return address is.
uintptr_t known_asker;
uintptr_t slot_distance;

/// Has libgcc walk its own frames, up to the caller of `asker`. Threads that race write the same.
[[gnu::noinline]] bool learn_frame_of(uintptr_t asker, uintptr_t frame_top) {
  if (!libgcc || !Range{libgcc->l_addr, address_of(libgcc->l_ld)}.contains(asker) || load(known_asker) ||
      returns_into(asker, "_Unwind_FindEnclosingFunction"))
    return false;
  struct Walk {
    uintptr_t asker;
    bool has_passed_asker = false;
    uintptr_t slot = 0;
    uintptr_t caller = 0;
  } walk{asker};
  using Visit = int(void* context, Walk* walk);
  in_libgcc<int(Visit*, Walk*)>("_Unwind_Backtrace")(
      [](void* context, Walk* walk) {
        constexpr int go_on = 0, stop = 5;
        walk->caller = in_libgcc<uintptr_t(void*)>("_Unwind_GetIP")(context);
#ifdef __x86_64__
        walk->slot = in_libgcc<uintptr_t(void*)>("_Unwind_GetCFA")(context) - 8;
#else
        if (walk->caller == walk->asker)
          walk->slot = in_libgcc<uintptr_t(void*, int)>("_Unwind_GetGR")(context, machine::frame_pointer) + 8;
#endif
        if (walk->has_passed_asker) return stop;
        walk->has_passed_asker = walk->caller == walk->asker;
        return go_on;
      },
      &walk);
  constexpr uintptr_t largest_frame = 1024;
  const bool is_found = walk.has_passed_asker && walk.slot - frame_top < largest_frame &&
                        machine::without_signature(*reinterpret_cast<uintptr_t*>(walk.slot)) == walk.caller;
  if (is_found) store(slot_distance, walk.slot - frame_top);
  publish(known_asker, is_found ? asker : UINTPTR_MAX);
  return is_found;
}

/// Whether the pass that `caller` is in leaves the frames, or only looks at them. Each calls from one place.
bool is_leaving(uintptr_t caller) {
  static uintptr_t known[8]; // Twice the address, plus the answer.
  uintptr_t* entry = known;
  for (; entry != known + 7 && load(*entry); entry++)
    if (const uintptr_t answer = load(*entry); answer / 2 == caller) return answer % 2;
  const bool leaves =
      !returns_into(caller, "_Unwind_RaiseException") && !returns_into(caller, "_Unwind_Backtrace");
  store(*entry, 2 * caller + leaves);
  return leaves;
}

} // namespace

TRACER_EXPORT const void* _Unwind_Find_FDE(uintptr_t address, EntryBases* bases) {
  if (!is_ordinary_return(address + 1)) return find_entry(address, bases);
  const uintptr_t asker = machine::without_signature(address_of(__builtin_return_address(0)));
  const uintptr_t frame_top = address_of(__builtin_dwarf_cfa());
  // After a signal it asks about the very pc, and not the byte before it.
  if ((asker != load(known_asker) && !learn_frame_of(asker, frame_top)) ||
      bases->return_address() != address + 1)
    return find_entry(address, bases);

  order_accesses();
  const uintptr_t caller = *reinterpret_cast<const uintptr_t*>(frame_top + load(slot_distance));
  if (is_leaving(machine::without_signature(caller))) append_unwind(frame_top);
  bases->return_address() = edge_of(address + 1).return_address;
  return find_entry(bases->return_address() - 1, bases);
}

void prepare_libgcc_shortcut() {
  for (const link_map* module = first_link_map(); module && !libgcc; module = module->l_next)
    if (is_shared_libgcc(*module)) libgcc = module;
  if (!libgcc) hide_own_symbol("_Unwind_Find_FDE");
}

#endif

} // namespace tracer::runtime
