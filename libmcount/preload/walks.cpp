// Wraps the functions that walk the stack, as a stand-in or by a detour, and leaves out the frames that are
// there only for tracing: the stubs, their edges, and the runtime's own code.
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

#ifdef __arm__
constexpr char context_reader[] = "_Unwind_VRS_Get";
#else
constexpr char context_reader[] = "_Unwind_GetIP";
#endif

struct Visitor {
  Visit* visit;
  void* argument;
  void* read_register; ///< The unwinder's `context_reader`.
};

uintptr_t address_in_context(void* context, void* read_register) {
#ifdef __arm__
  constexpr int core_register = 0, pc = 15, as_word = 0;
  uintptr_t address = 0;
  reinterpret_cast<int (*)(void*, int, int, int, uintptr_t*)>(read_register)(context, core_register, pc,
                                                                             as_word, &address);
  return address;
#else
  return reinterpret_cast<uintptr_t (*)(void*)>(read_register)(context);
#endif
}

int visit_unless_ours(void* context, void* visitor) {
  constexpr int go_on = 0;
  const auto [visit, argument, read_register] = *static_cast<Visitor*>(visitor);
  return read_register && is_ours(address_in_context(context, read_register)) ? go_on
                                                                              : visit(context, argument);
}

using Step = int(void* cursor);

struct Stepper {
  Step* step;
  void* read_register; ///< LLVM's `unw_get_reg`. Null for the nongnu libunwind.
  Range unwinder;

  uintptr_t address_in(void* cursor) const {
    // Its place in the nongnu cursor is the same in every release, and its register number is not.
    if (!read_register) return static_cast<uintptr_t*>(cursor)[3];
    constexpr int instruction_pointer = -1;
    uintptr_t address = 0;
    reinterpret_cast<int (*)(void*, int, uintptr_t*)>(read_register)(cursor, instruction_pointer, &address);
    return address;
  }

  /// The unwinder's own steps go by every frame, since it has to call the personality routine when it throws.
  int step_past_ours(void* cursor, uintptr_t caller) const {
    int result = step(cursor);
    if (unwinder.contains(caller)) return result;
    while (result > 0 && is_ours(address_in(cursor))) result = step(cursor);
    return result;
  }
};

int step_in_next_library(void* cursor, Stepper& known, const char* name, const char* reader, void* caller) {
  if (!load(known.step)) {
    known.unwinder = code_with_next(name);
    known.read_register = reader ? find_next_beside(reader, name) : nullptr;
    publish(known.step, reinterpret_cast<Step*>(find_next(name)));
  }
  machine::fence();
  return known.step ? known.step_past_ours(cursor, address_of(caller)) : 0;
}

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
  static void* read_register;
  if (!load(read_register)) store(read_register, find_next_beside(context_reader, "_Unwind_Backtrace"));
  Visitor visitor{visit, argument, load(read_register)};
  return real ? real(visit_unless_ours, &visitor) : end_of_stack;
}

#define TRACER_STEP(function, name, reader)                                                                  \
  TRACER_EXPORT int function(void* cursor) asm(name);                                                        \
  int function(void* cursor) {                                                                               \
    static Stepper known;                                                                                    \
    return step_in_next_library(cursor, known, name, reader, __builtin_return_address(0));                   \
  }

TRACER_STEP(step_llvm_cursor, "unw_step", "unw_get_reg")
TRACER_STEP(step_local_cursor, "_UL" NONGNU_STEP, nullptr)
TRACER_STEP(step_any_cursor, "_U" NONGNU_STEP, nullptr)

uintptr_t take_walk_detour(const abi::Detour& detour, const uintptr_t* arguments, uintptr_t caller) {
  const auto pointer = [](uint64_t address) { return reinterpret_cast<void*>(address); };
  if (detour.kind == abi::DetourKind::list_frames)
    return walk_into(static_cast<void**>(pointer(arguments[0])), static_cast<int>(arguments[1]),
                     reinterpret_cast<Backtrace*>(detour.original));
  if (detour.kind == abi::DetourKind::visit_frames) {
    Visitor visitor{reinterpret_cast<Visit*>(arguments[0]), pointer(arguments[1]),
                    pointer(detour.read_register)};
    return reinterpret_cast<int (*)(Visit*, void*)>(detour.original)(visit_unless_ours, &visitor);
  }
  const Stepper stepper{
      reinterpret_cast<Step*>(detour.original),
      detour.kind == abi::DetourKind::step_llvm ? pointer(detour.read_register) : nullptr,
      {static_cast<uintptr_t>(detour.unwinder_begin), static_cast<uintptr_t>(detour.unwinder_end)}};
  return stepper.step_past_ours(pointer(arguments[0]), caller);
}

void hide_needless_walkers() {
  const char* names[] = {"backtrace", "unw_backtrace",   "_Unwind_Backtrace",
                         "unw_step",  "_UL" NONGNU_STEP, "_U" NONGNU_STEP};
  for (const char* name : names)
    if (!find_next(name)) hide_own_symbol(name);
}

} // namespace tracer::runtime
