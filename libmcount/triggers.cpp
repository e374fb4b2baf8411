#include "libmcount/triggers.h"

#include "libmcount/events.h"
#include "libmcount/ring_chain.h"
#include "libmcount/session.h"

namespace tracer::runtime {
namespace {

void keep_from_thinning() {
  if (session->retention.whole_rings) append(abi::Notice::trigger, address_of(__builtin_dwarf_cfa()));
}

} // namespace

void keep_for_snapshot() {
  keep_from_thinning();
  increment(session->retention.pins);
  ask_for_drain();
}

void Trigger::begin() {
  if (flags_ & Actions::trace_on) abi::wake_gate(session->gate);
  gate_before_ = load(session->gate);
}

void Trigger::end() const {
  if (flags_ & Actions::trace_on) abi::wake_gate(session->gate);
  if (flags_ & Actions::trace_off) abi::put_gate_to_sleep(session->gate, gate_before_);
  if (flags_ & Actions::finish)
    keep_for_snapshot();
  else
    keep_from_thinning();
}

} // namespace tracer::runtime
