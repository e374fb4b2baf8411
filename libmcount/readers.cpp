#include "libmcount/readers.h"

#include "libmcount/edges.h"
#include "libmcount/hooks.h"
#include "libmcount/lifecycle.h"
#include "libmcount/outbox.h"
#include "libmcount/sites.h"

namespace tracer::runtime {
namespace {

/// It belongs to a place on a stack and not to a thread, since the reader may be on a fiber.
struct Unhooked {
  uintptr_t reader; ///< Its `frame_top`.
  uintptr_t* slot;
  uintptr_t stub;
  uintptr_t real;
};

/// Oldest first, under the `ProcessLock`. Those of readers that were jumped out of drop off the front in
/// time.
constexpr uint32_t most_unhooked = 512;
Unhooked unhooked[most_unhooked];
uint32_t unhooked_count;

/// How many of those have this reader, or one with the same hash. It spares most exits the lock.
uint16_t& count_for(uintptr_t reader) {
  static uint16_t counts[256];
  return counts[static_cast<uint32_t>(reader) * TRACER_HASH_FACTOR >> 24];
}

template <typename Condition>
void remove_if(Condition condition, const ProcessLock&) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < unhooked_count; i++) {
    if (condition(unhooked[i]))
      count_for(unhooked[i].reader)--;
    else
      unhooked[kept++] = unhooked[i];
  }
  unhooked_count = kept;
}

void remember(const Unhooked& latest, const ProcessLock& lock) {
  if (unhooked_count == most_unhooked) remove_if([](const Unhooked& one) { return &one == unhooked; }, lock);
  unhooked[unhooked_count++] = latest;
  count_for(latest.reader)++;
}

/// Calls `visit` with each caller's slot that holds a stub, the top of that frame, and its recipe's flags.
///
/// It follows the frame records, each of which has the next one's address and above that a return address.
/// Code without a frame pointer may have left anything in its place.
template <typename Visit>
void for_each_hooked_caller(const machine::Call& call, Visit visit) {
  uintptr_t record = call.hook == abi::Hook::mcount ? reinterpret_cast<const uintptr_t*>(call.return_slot)[-1]
                                                    : call.registers[abi::frame_register(call.recipe.flags)];
  uintptr_t below = call.return_slot;
  for (uint32_t left = abi::callers_read(call.recipe.flags); left > 0; left--) {
    constexpr uintptr_t largest_frame = 8 << 20;
    if (call.recipe.flags & abi::frame_points_to_return) record -= sizeof record;
    if (record - below - 1 >= largest_frame || record % sizeof record != 0 ||
        !can_read(record, 2 * sizeof record))
      return;
    auto* words = reinterpret_cast<uintptr_t*>(record);
    const uintptr_t stub = machine::without_signature(words[1]);
    if (is_stub(stub) && number_of(edge_of(stub)) - 1 < edge_count() - 1)
      if (const Site* site = site_of(edge_of(stub))) {
        const abi::Recipe& recipe = site->recipe;
        visit(words[1], address_of(&words[1]) + recipe.frame_top.offset - recipe.return_slot.offset,
              recipe.flags);
      }
    below = record;
    record = words[0];
  }
}

void unhook_callers(const machine::Call& call) {
  const Uninterrupted uninterrupted;
  if (!prepare_process(uninterrupted)) return;
  const ProcessLock lock(uninterrupted);
  remove_if([&](const Unhooked& one) { return one.reader == call.frame_top; }, lock);
  for_each_hooked_caller(call, [&](uintptr_t& slot, uintptr_t frame_top, uint32_t flags) {
    const uintptr_t real =
        machine::with_signature(edge_of(machine::without_signature(slot)).return_address, frame_top, flags);
    if (!(call.recipe.flags & abi::entry_only)) remember({call.frame_top, &slot, slot, real}, lock);
    slot = real;
  });
}

} // namespace

void show_real_callers(const machine::Call& call) {
  if (abi::callers_read(call.recipe.flags)) unhook_callers(call);
  if (!(call.recipe.flags & abi::takes_return_address)) return;
  // The hook loads the registers from there again.
  auto& argument = const_cast<uintptr_t&>(call.registers[machine::first_argument]);
  if (const uintptr_t stub = machine::without_signature(argument); is_stub(stub))
    argument = edge_of(stub).return_address;
}

void give_back_callers(const machine::Call& call) { for_each_hooked_caller(call, give_back_return_address); }

void rehook_callers(uintptr_t frame_top) {
  if (load(count_for(frame_top)) == 0) return;
  const Uninterrupted uninterrupted;
  if (!prepare_process(uninterrupted)) return;
  const ProcessLock lock(uninterrupted);
  remove_if(
      [&](const Unhooked& one) {
        if (one.reader != frame_top) return false;
        if (can_read(address_of(one.slot), 1) && *one.slot == one.real) *one.slot = one.stub;
        return true;
      },
      lock);
}

} // namespace tracer::runtime
