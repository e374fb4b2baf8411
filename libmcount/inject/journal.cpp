// Lists the changes to the program's code, for the injector to make and to undo: see abi/injection.h.
#include "libmcount/front_end.h"
#include "libmcount/inject/start.h"
#include "libmcount/reserve.h"
#include "libmcount/session.h"

#define TRACER_JOURNAL_SIZE (TRACER_POOL_SIZE / TRACER_STUB_SIZE * 48)
TRACER_RESERVE(tracer_journal, TRACER_JOURNAL_SIZE);

namespace tracer::runtime {

extern "C"
    [[gnu::visibility("hidden")]] abi::CodeChange tracer_journal[abi::site_capacity(sizeof(uintptr_t))];
static_assert(sizeof tracer_journal == TRACER_JOURNAL_SIZE);

namespace {
uintptr_t writable_journal_bytes;
}

bool front_end::note_change(const abi::CodeChange& change) {
  using Kind = abi::CodeChange::Kind;
  if (tracer_injection.way != abi::Injection::Way::attached) return true;
  const uint32_t count = tracer_injection.change_count;
  if (change.kind == Kind::lasting) {
    for (uint32_t i = 0; i < count; i++)
      if (tracer_journal[i].address == change.address) tracer_journal[i].kind = Kind::lasting;
    return true;
  }
  // Nobody would take it back, or its module is running already.
  if (load(session->has_ended) || (tracer_injection.has_other_modules && change.kind == Kind::patch) ||
      (count + 1) * sizeof change > sizeof tracer_journal ||
      !grow_table(tracer_journal, writable_journal_bytes, (count + 1) * sizeof change))
    return false;
  tracer_journal[count] = change;
  tracer_injection.changes = address_of(tracer_journal);
  publish(tracer_injection.change_count, count + 1);
  return true;
}

void front_end::forget_changes(Range code) {
  uint32_t count = tracer_injection.change_count;
  for (uint32_t i = 0; i < count; i++)
    if (code.contains(tracer_journal[i].address)) tracer_journal[i].kind = abi::CodeChange::Kind::none;
  while (count && tracer_journal[count - 1].kind == abi::CodeChange::Kind::none) count--;
  store(tracer_injection.change_count, count);
}

} // namespace tracer::runtime
