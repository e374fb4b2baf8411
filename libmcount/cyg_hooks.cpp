// The hooks of -finstrument-functions. It reports both ends of a call itself, so its edges' stubs go unused.
#include "libmcount/edges.h"
#include "libmcount/events.h"
#include "libmcount/filter.h"
#include "libmcount/patience.h"
#include "libmcount/probe.h"
#include "libmcount/readings.h"
#include "libmcount/session.h"
#include "libmcount/sites.h"

namespace tracer::runtime {
namespace {

template <abi::EventKind kind>
class CygEvent {
public:
  /// `site` is where the hook returns to.
  CygEvent(void* function, void* call_site, uintptr_t site, uintptr_t sp)
      : code_(machine::code_address(address_of(function))),
        return_address_(without_stub(machine::without_signature(address_of(call_site)))), site_(site),
        sp_(sp) {}

  /// The usual one. As with the assembly, probes are left to the end of the stretch.
  bool try_to_record() const {
    const uint32_t* gate = load(tracer_process.addresses.counter_gate);
    if (!gate || load(*gate) & abi::gate_off || takes_readings) return false;
    const Edge* edge = find_edge(key());
    return edge && try_append_by_counter(kind, number_of(*edge), sp_);
  }

  /// Returns false if there is no edge.
  bool record() const {
    const Edge* edge = find_edge(key());
    if (!edge && !(edge = add_new_edge())) return false;
    // The hooks may be in any function, so what to read is in a site at the function's address.
    if (takes_readings && !is_entry) read_before_exit(find_site(code_), false, sp_);
    if (!append(kind, number_of(*edge), sp_)) return true;
    if (!takes_readings)
      probe_if_due();
    else if (is_entry)
      read_after_entry(find_site(code_), sp_);
    return true;
  }

private:
  static constexpr bool is_entry = kind == abi::EventKind::enter;

  bool has_jumped_here() const { return without_stub(site_) == return_address_; }

  /// Compilers merge exit hooks of different functions into one site, so for those the function is the key.
  EdgeKey key() const {
    return is_entry ? EdgeKey{EdgeKey::hidden_from_assembly(site_), return_address_}
                    : EdgeKey{EdgeKey::hidden_from_assembly(code_), has_jumped_here()};
  }

  const Edge* add_new_edge() const {
    const uintptr_t site = machine::code_address(site_);
    if (is_entry && !site_at(site, abi::Hook::cyg_profile)) return nullptr;
    const uint32_t flags = is_entry            ? abi::cyg_enter
                           : has_jumped_here() ? abi::cyg_leave_by_jump
                                               : abi::cyg_leave;
    const Edge* edge = add_edge(key(), {site, return_address_, code_, flags, 0, 0, 0});
    if (!edge) return nullptr;
    // Only the recorder knows which function such a call is of.
    give_up_filtering();
    if (is_filtering) store(session->retention.is_lazy, 0U);
    if (is_entry) probe_if_first();
    return edge;
  }

  uintptr_t code_;
  uintptr_t return_address_;
  uintptr_t site_;
  uintptr_t sp_;
};

using CygEntry = CygEvent<abi::EventKind::enter>;
using CygExit = CygEvent<abi::EventKind::leave>;

[[gnu::noinline]] void enter_slowly(void* function, void* call_site, uintptr_t site, uintptr_t sp) {
  if (!calls_are_wanted() || !CygEntry(function, call_site, site, sp).record()) count_if_paused();
}

[[gnu::noinline]] void leave_slowly(void* function, void* call_site, uintptr_t site, uintptr_t sp) {
  // In a gap, its entry has most likely been dropped.
  if (is_in_gap()) return lose_exit(sp);
  if (calls_are_wanted()) CygExit(function, call_site, site, sp).record();
}

} // namespace

TRACER_EXPORT __attribute__((flatten)) void __cyg_profile_func_enter(void* function, void* call_site) {
  const uintptr_t site = address_of(__builtin_return_address(0));
  const uintptr_t sp = address_of(__builtin_dwarf_cfa());
  if (!CygEntry(function, call_site, site, sp).try_to_record()) enter_slowly(function, call_site, site, sp);
}

TRACER_EXPORT __attribute__((flatten)) void __cyg_profile_func_exit(void* function, void* call_site) {
  const uintptr_t site = address_of(__builtin_return_address(0));
  const uintptr_t sp = address_of(__builtin_dwarf_cfa());
  if (!CygExit(function, call_site, site, sp).try_to_record()) leave_slowly(function, call_site, site, sp);
}

} // namespace tracer::runtime
