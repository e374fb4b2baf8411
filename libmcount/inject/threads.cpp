#include "libmcount/inject/threads.h"

#include "libmcount/reserve.h"

#include <errno.h>

#define TRACER_THREAD_STATES_SIZE (TRACER_POOL_SIZE / 2)
TRACER_RESERVE(tracer_threads,
               (TRACER_THREAD_TABLE + (4 << TRACER_THREAD_ID_BITS) + TRACER_THREAD_STATES_SIZE));

namespace tracer::runtime {
namespace {

struct Place {
  ThreadState state;
  uintptr_t thread_pointer;
  /// A thread takes the place by swapping this for zero. It sets its own only after `thread_pointer`, or a
  /// thread that has been given the earlier one would take the place from it.
  uint32_t id;
};

struct Threads {
  union {
    ThreadState none;
    uint8_t start[TRACER_THREAD_TABLE];
  };
  uint32_t by_id[1 << TRACER_THREAD_ID_BITS];
  Place places[TRACER_THREAD_STATES_SIZE / sizeof(Place)];
};
static_assert(offsetof(Threads, by_id) == TRACER_THREAD_TABLE);

} // namespace

extern "C" [[gnu::visibility("hidden")]] Threads tracer_threads;
/// For the assembly on x86-64, which has no register to spare.
extern "C" [[gnu::visibility("hidden")]] const Threads* const tracer_threads_address = &tracer_threads;

namespace {

constexpr uint32_t capacity = sizeof Threads::places / sizeof(Place);
uint32_t places_used;
uint32_t next_to_check;
uintptr_t main_stack_top;
/// For the agent, and for threads that the C library doesn't know.
ThreadState refused;

uint32_t& entry_for(uint32_t id) { return tracer_threads.by_id[id % (1 << TRACER_THREAD_ID_BITS)]; }
uint32_t distance_to(const Place& place) { return address_of(&place) - address_of(&tracer_threads); }

bool take_over(Place& place, uint32_t earlier_id) {
  if (!earlier_id || !swap_shared(place.id, earlier_id, 0)) return false;
  swap_shared(entry_for(earlier_id), distance_to(place), 0);
  return true;
}

/// A thread gets the thread pointer of one that has ended. Or it is the same one, in a forked child.
Place* take_place_at(uintptr_t thread_pointer) {
  for (uint32_t i = 0; i < load(places_used) && i < capacity; i++) {
    Place& place = tracer_threads.places[i];
    const uint32_t earlier_id = load(place.id);
    order_accesses();
    if (load(place.thread_pointer) == thread_pointer && take_over(place, earlier_id)) return &place;
  }
  return nullptr;
}

/// Looking at two for each new thread keeps the places few.
Place* take_place_of_ended_thread() {
  for (int looks = 0; looks < 2 && load(places_used); looks++) {
    uint32_t index = load(next_to_check) + 1;
    if (index >= load(places_used) || index >= capacity) index = 0;
    store(next_to_check, index);
    Place& place = tracer_threads.places[index];
    const uint32_t earlier_id = load(place.id);
    if (syscall(SYS_tgkill, current_pid(), earlier_id, 0) == -ESRCH && take_over(place, earlier_id))
      return &place;
  }
  return nullptr;
}

Place* take_new_place() {
  const uint32_t index = load(places_used) < capacity ? increment(places_used) - 1 : capacity;
  return index < capacity ? &tracer_threads.places[index] : nullptr;
}

/// A thread's block lies just above its stack, except for that of the first, unless that was forked.
uintptr_t stack_top_of(uintptr_t thread_pointer, uint32_t id) {
  constexpr uintptr_t usual_stack_size = 8 << 20;
  const bool is_near = thread_pointer - address_of(__builtin_dwarf_cfa()) < usual_stack_size;
  return id != current_pid() || is_near ? thread_pointer : main_stack_top;
}

[[gnu::noinline]] ThreadState& claim_state(uintptr_t thread_pointer, uint32_t id) {
  const Uninterrupted uninterrupted;
  Place* place = nullptr;
  if (id && id == current_tid()) {
    place = take_place_at(thread_pointer);
    const bool is_forked = place && id == current_pid();
    if (!place) place = take_place_of_ended_thread();
    if (!place) place = take_new_place();
    if (place && !is_forked) {
      place->state = {};
      place->state.given_stack_top = stack_top_of(thread_pointer, id);
    }
  }
  if (!place) {
    store(refused.was_refused, true);
    return refused;
  }
  store(place->thread_pointer, thread_pointer);
  publish(place->id, id);
  publish(entry_for(id), distance_to(*place));
  return place->state;
}

bool has_thread_pointer() {
#ifdef __x86_64__
  constexpr int get_fs = 0x1003;
  uintptr_t base = 1;
  syscall(SYS_arch_prctl, get_fs, &base);
  return base != 0;
#else
  return __builtin_thread_pointer() != nullptr;
#endif
}

} // namespace

ThreadState& state_by_tls() {
  const uintptr_t offset = load(tracer_thread_offset);
  if (!offset) return claim_state(0, 0);
  const uintptr_t thread_pointer = address_of(__builtin_thread_pointer());
  const uint32_t id = *reinterpret_cast<const uint32_t*>(thread_pointer + offset);
  auto& place = *reinterpret_cast<Place*>(address_of(&tracer_threads) + load(entry_for(id)));
  return place.thread_pointer == thread_pointer ? place.state : claim_state(thread_pointer, id);
}

bool make_thread_table(uintptr_t first_stack_top) {
  main_stack_top = first_stack_top;
  return make_writable(&tracer_threads, sizeof tracer_threads);
}

/// glibc and musl describe a thread above its pointer on x86-64, and below it on ARM.
bool find_thread_id() {
#ifdef __x86_64__
  constexpr intptr_t step = 4;
#else
  constexpr intptr_t step = -4;
#endif
  constexpr intptr_t most_steps = 768;
  if (load(tracer_thread_offset)) return true;
  if (!has_thread_pointer()) return false;
  const uintptr_t thread_pointer = address_of(__builtin_thread_pointer());
  const uint32_t id = current_tid();
  for (intptr_t offset = step; offset != most_steps * step; offset += step) {
    const uintptr_t address = thread_pointer + offset;
    const bool is_new_page = offset == step || (address ^ (address - step)) >= smallest_page;
    if (is_new_page && !can_read(address, sizeof id)) break;
    if (*reinterpret_cast<const uint32_t*>(address) != id) continue;
    publish(tracer_thread_offset, static_cast<uintptr_t>(offset));
    return true;
  }
  return false;
}

} // namespace tracer::runtime
