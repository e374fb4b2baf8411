// Stands in for the functions that walk the stack, and leaves out the frames that are there only for tracing:
// the stubs, their edges, and the runtime's own code.
#include "libmcount/preload/walks.h"

#include "libmcount/preload/symbols.h"
#include "libmcount/system.h"

#include <linux/mman.h>

// The nongnu libunwind has the machine in its names.
#if defined __x86_64__
#define NONGNU_STEP "x86_64_step"
#elif defined __aarch64__
#define NONGNU_STEP "aarch64_step"
#else
#define NONGNU_STEP "arm_step"
#endif

namespace tracer::runtime {
namespace {

bool is_ours(uintptr_t address) { return own_image().contains(machine::without_signature(address)); }

template <typename Function>
Function* find_beside_once(void*& known, const char* neighbour, const char* name) {
  if (!load(known)) store(known, find_next_beside(name, neighbour));
  return reinterpret_cast<Function*>(load(known));
}

using Backtrace = int(void** addresses, int size);

/// Inlined, so that a sanitizer or a walker with a limit on depth has one frame of ours to pass.
[[gnu::always_inline]] inline int walk_into(void** addresses, int size, Backtrace* real) {
  if (!real) return 0;
  if (size <= 0) return real(addresses, size);
  // Little, since the stack may be a signal handler's.
  constexpr int room_on_stack = 96;
  constexpr int most_room = 1 << 26;
  void* on_stack[room_on_stack];
  void** found = on_stack;
  // A traced call has up to three frames.
  for (int room = size < room_on_stack / 3 ? 3 * size + 3 : room_on_stack;;) {
    const int count = real(found, room);
    int kept = 0;
    for (int i = 0; i < count && kept < size; i++)
      if (!is_ours(address_of(found[i]))) addresses[kept++] = found[i];
    if (found != on_stack) syscall(SYS_munmap, found, room * sizeof *found);
    if (kept == size || count < room || room > most_room) return kept;
    room *= 8;
    const long memory =
        map_memory(0, room * sizeof *found, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
    if (failed(memory)) return kept;
    found = reinterpret_cast<void**>(memory);
  }
}

using Visit = int(void* context, void* argument);

struct Visitor {
  Visit* visit;
  void* argument;
};

uintptr_t address_in_context(void* context) {
  static void* known;
#ifdef __arm__
  constexpr int core_register = 0, pc = 15, as_word = 0;
  uintptr_t address = 0;
  if (auto* get = find_beside_once<int(void*, int, int, int, uintptr_t*)>(known, "_Unwind_Backtrace",
                                                                          "_Unwind_VRS_Get"))
    get(context, core_register, pc, as_word, &address);
  return address;
#else
  auto* get = find_beside_once<uintptr_t(void*)>(known, "_Unwind_Backtrace", "_Unwind_GetIP");
  return get ? get(context) : 0;
#endif
}

int visit_unless_ours(void* context, void* visitor) {
  constexpr int go_on = 0;
  const auto [visit, argument] = *static_cast<Visitor*>(visitor);
  return is_ours(address_in_context(context)) ? go_on : visit(context, argument);
}

struct Stepper {
  void* step;
  Range library;
};

/// The library's own steps go by every frame, since it has to call the personality routine when it throws.
int step_past_ours(void* cursor, Stepper& known, const char* name, void* caller,
                   uintptr_t (*address_in)(void* cursor)) {
  if (!load(known.step)) {
    known.library = code_with_next(name);
    publish(known.step, find_next(name));
  }
  machine::fence();
  auto* step = reinterpret_cast<int (*)(void*)>(load(known.step));
  if (!step) return 0;
  int result = step(cursor);
  if (known.library.contains(address_of(caller))) return result;
  while (result > 0 && is_ours(address_in(cursor))) result = step(cursor);
  return result;
}

uintptr_t address_in_llvm_cursor(void* cursor) {
  constexpr int instruction_pointer = -1;
  static void* known;
  uintptr_t address = 0;
  if (auto* get = find_beside_once<int(void*, int, uintptr_t*)>(known, "unw_step", "unw_get_reg"))
    get(cursor, instruction_pointer, &address);
  return address;
}

/// Its place in the cursor is the same in every release, and its register number is not.
uintptr_t address_in_nongnu_cursor(void* cursor) { return static_cast<uintptr_t*>(cursor)[3]; }

} // namespace

TRACER_EXPORT int backtrace(void** addresses, int size) {
  static void* known;
  return walk_into(addresses, size, find_next_once<Backtrace>(known, "backtrace"));
}

TRACER_EXPORT int unw_backtrace(void** addresses, int size) {
  static void* known;
  return walk_into(addresses, size, find_next_once<Backtrace>(known, "unw_backtrace"));
}

TRACER_EXPORT int _Unwind_Backtrace(Visit* visit, void* argument) {
  constexpr int end_of_stack = 5;
  static void* known;
  auto* real = find_next_once<int(Visit*, void*)>(known, "_Unwind_Backtrace");
  Visitor visitor{visit, argument};
  return real ? real(visit_unless_ours, &visitor) : end_of_stack;
}

#define TRACER_STEP(function, name, address_in)                                                              \
  TRACER_EXPORT int function(void* cursor) asm(name);                                                        \
  int function(void* cursor) {                                                                               \
    static Stepper known;                                                                                    \
    return step_past_ours(cursor, known, name, __builtin_return_address(0), address_in);                     \
  }

TRACER_STEP(step_llvm_cursor, "unw_step", address_in_llvm_cursor)
TRACER_STEP(step_local_cursor, "_UL" NONGNU_STEP, address_in_nongnu_cursor)
TRACER_STEP(step_any_cursor, "_U" NONGNU_STEP, address_in_nongnu_cursor)

void hide_needless_walkers() {
  const char* names[] = {"backtrace", "unw_backtrace",   "_Unwind_Backtrace",
                         "unw_step",  "_UL" NONGNU_STEP, "_U" NONGNU_STEP};
  for (const char* name : names)
    if (!find_next(name)) hide_own_symbol(name);
}

} // namespace tracer::runtime
