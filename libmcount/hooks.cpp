// What happens at a function's entry and exit. arch/*/runtime/hooks.S calls this for whatever it can't do
// alone.
#include "libmcount/hooks.h"

#include "libmcount/edges.h"
#include "libmcount/events.h"
#include "libmcount/filter.h"
#include "libmcount/lifecycle.h"
#include "libmcount/patience.h"
#include "libmcount/probe.h"
#include "libmcount/readers.h"
#include "libmcount/readings.h"
#include "libmcount/session.h"
#include "libmcount/sites.h"
#include "libmcount/triggers.h"
#include "libmcount/values.h"

namespace tracer::runtime {
namespace {

[[gnu::noinline]] bool try_to_resume() {
  if (stop_if_recorder_has_died() || is_recorder_stalled()) return false;
  const Uninterrupted uninterrupted;
  if (!prepare_process(uninterrupted)) return false;
  const ProcessLock lock(uninterrupted);
  return !is_paused() || resume_tracing(lock);
}

bool calls_are_wanted() {
  const uint32_t* gate = load(tracer_process.gate);
  if (gate) [[likely]]
    return !(load(*gate) & abi::gate_off);
  // Until then its sites may be out of date, and a static program's thread may not be set up.
  if (is_injected && !is_paused()) return prepare_thread(Uninterrupted()) && !is_off();
  return !is_paused() || (!is_off() && try_to_resume());
}

/// For a call that isn't recorded.
void count_if_paused() {
  if (is_paused() && !is_off()) drop_call();
}

uintptr_t locate(abi::Location location, [[maybe_unused]] uint32_t recipe_flags, const uintptr_t* registers) {
#ifdef __x86_64__
  if (const uint32_t depth = recipe_flags >> abi::spilled_base_shift)
    return *(reinterpret_cast<const uintptr_t*>(registers[machine::frame_pointer]) - depth) + location.offset;
#endif
  return registers[location.base_register] + location.offset;
}

const Site* site_at(uintptr_t address, abi::Hook hook) {
  const Site* site = find_site(address);
  return site ? site : ask_for_site(address, hook);
}

uintptr_t without_stub(uintptr_t return_address) {
  return is_stub(return_address) ? edge_of(return_address).return_address : return_address;
}

/// The hooks of -finstrument-functions may be in any function, so what to read is in a site at `function`.
[[gnu::noinline]] void append_with_readings(abi::EventKind kind, const Edge& edge, uintptr_t function,
                                            uintptr_t sp) {
  if (kind == abi::EventKind::leave) read_before_exit(find_site(function), false, sp);
  if (append(kind, number_of(edge), sp) && kind == abi::EventKind::enter)
    read_after_entry(find_site(function), sp);
}

/// -finstrument-functions reports both ends of a call itself, so its edges' stubs go unused.
/// Returns false if there is no edge.
bool record_cyg_event(abi::EventKind kind, uintptr_t site, void* function, void* call_site, uintptr_t sp) {
  const uintptr_t return_address = without_stub(machine::without_signature(address_of(call_site)));
  const bool jumped_here = without_stub(site) == return_address;
  const bool is_entry = kind == abi::EventKind::enter;
  const uintptr_t code = machine::code_address(address_of(function));
  // Compilers merge exit hooks of different functions into one site, so for those the function is the key.
  const EdgeKey key = is_entry ? EdgeKey{EdgeKey::hidden_from_assembly(site), return_address}
                               : EdgeKey{EdgeKey::hidden_from_assembly(code), jumped_here};
  const Edge* edge = find_edge(key);
  if (!edge && (!is_entry || site_at(machine::code_address(site), abi::Hook::cyg_profile))) {
    const uint32_t flags = is_entry ? abi::cyg_enter : jumped_here ? abi::cyg_leave_by_jump : abi::cyg_leave;
    edge = add_edge(key, {machine::code_address(site), return_address, code, flags, 0, 0, 0});
    if (!edge) return false;
    // Only the recorder knows which function such a call is of.
    give_up_filtering();
    if (is_filtering) store(session->retention.is_lazy, 0U);
    if (is_entry) probe_if_first();
  }
  if (!edge) return false;
  if (takes_readings) [[unlikely]]
    append_with_readings(kind, *edge, code, sp);
  else if (append(kind, number_of(*edge), sp))
    probe_if_due();
  return true;
}

ProgramHandle result_program_of(const Edge& edge) { return wants_result(edge.program) ? edge.program : 0; }

/// A tail call returns for its caller too, so it takes on the job of recording that one's result. It then
/// needs an edge for each such caller, and is keyed by the stub of the first in the chain.
void take_over_result(const Edge& tail_caller, EdgeKey& key, ProgramHandle& result_program) {
  result_program = result_program_of(tail_caller);
  const bool has_taken_over = is_stub(EdgeKey::tail_call(tail_caller.key.caller));
  key.caller = has_taken_over ? tail_caller.key.caller : EdgeKey::tail_call(stub_of(tail_caller));
}

[[gnu::always_inline]] inline void append_exit(const Edge& edge, uintptr_t frame_top,
                                               const uintptr_t* registers) {
  if (end_silent_call(edge, frame_top)) return;
  const FilterUpdate filter(frame_top);
  filter.leave(edge);
  if (registers && takes_readings) read_before_exit(site_of(edge), edge.flags & abi::tail_call, frame_top);
  if (registers && result_program_of(edge))
    append_result(edge.program, number_of(edge), registers, frame_top);
  else
    append(abi::EventKind::leave, number_of(edge), frame_top);
}

} // namespace

void give_back_return_address(uintptr_t& slot, uintptr_t frame_top, uint32_t recipe_flags) {
  const uintptr_t stub = machine::without_signature(slot);
  if (!is_stub(stub)) return;
  slot = machine::with_signature(edge_of(stub).return_address, frame_top, recipe_flags);
  const FilterUpdate filter(frame_top);
  filter.leave(edge_of(stub));
  const uint32_t edge = number_of(edge_of(stub));
  append(abi::Notice::unseen_exit, frame_top, {&edge, sizeof edge});
}

extern "C" void tracer_enter(const uintptr_t* registers, abi::Hook hook) {
  const bool is_wanted = calls_are_wanted();
  const uintptr_t address = machine::code_address(registers[machine::site_register]);
  const Site* site = is_wanted ? site_at(address, hook) : find_site(address);
  if (!site || !(is_wanted || abi::callers_read(site->recipe.flags))) return count_if_paused();

  const abi::Recipe& recipe = site->recipe;
  const uintptr_t frame_top = locate(recipe.frame_top, recipe.flags, registers);
  uintptr_t* slot = reinterpret_cast<uintptr_t*>(locate(recipe.return_slot, recipe.flags, registers));
  const machine::Call call{address, hook, recipe, registers, address_of(slot), frame_top};
  if (recipe.flags & abi::needs_real_caller) give_back_return_address(*slot, frame_top, recipe.flags);
  if (!is_wanted) {
    give_back_callers(call);
    return count_if_paused();
  }
  if (recipe.flags & abi::reader_flags) show_real_callers(call);
  if (recipe.flags & abi::hidden) {
    if (site->actions.has(abi::SiteActions::sdt)) fire_probe(*site, registers, frame_top);
    return;
  }

  const bool has_exit = !(recipe.flags & abi::entry_only) && machine::can_sign(recipe.flags);
  const uintptr_t found = has_exit ? machine::without_signature(*slot) : 0;
  const bool is_tail_call = is_stub(found);
  const uintptr_t return_address = without_stub(found);
  const bool reads_callers = abi::callers_read(recipe.flags) != 0;
  const bool is_silent_call = is_silent(*site) && has_exit && !is_tail_call && !reads_callers;
  const ProgramHandle program = load(site->program) && !is_silent_call ? program_for(*site) : 0;
  ProgramHandle result_program = wants_result(program) ? program : 0;
  const bool takes_over_result = is_tail_call && !result_program && result_program_of(edge_of(found));
  const bool needs_filter = site->actions.has(abi::SiteActions::changes_scope | abi::SiteActions::triggers);
  const bool has_readings = takes_readings && needs_readings(*site);
  const bool is_for_assembly =
      has_exit && !reads_callers && !has_readings && (is_silent_call || !needs_filter) &&
      machine::suits_assembly(call) &&
      (!program || (!takes_over_result && copies_only(program, machine::registers_for_values(call))));
  const bool is_marked = is_for_assembly && (program || is_silent_call);
  const uintptr_t sp = is_for_assembly && !is_silent_call ? machine::sp_in_entry(call) : frame_top;
  EdgeKey key{is_marked         ? EdgeKey::marked(machine::site_key(call))
              : is_for_assembly ? machine::site_key(call)
                                : EdgeKey::hidden_from_assembly(address),
              is_tail_call ? EdgeKey::tail_call(return_address) : return_address};
  if (takes_over_result) take_over_result(edge_of(found), key, result_program);

  const Edge* edge = find_edge(key);
  if (!edge) [[unlikely]] {
    uint32_t flags = is_tail_call ? uint32_t{abi::tail_call} : has_exit ? 0 : uint32_t{abi::no_exit};
    if (site->actions.has(abi::SiteActions::probe)) flags |= abi::probe_call;
    edge = add_edge(key,
                    {address, return_address, 0, flags, static_cast<int32_t>(frame_top - sp), id_of(program),
                     id_of(result_program)},
                    is_marked ? program : result_program);
    if (!edge || !calls_are_wanted()) return count_if_paused();
    probe_if_first();
  }
  bool exit_has_work =
      result_program || reads_callers || has_readings || (is_tail_call && found & TRACER_ENTRY_SIZE);
  if (is_silent_call && begin_silent_call(*edge, frame_top)) {
    exit_has_work = true;
  } else {
    const FilterUpdate filter(frame_top);
    const Trigger trigger(site->actions.flags);
    const bool is_recorded = program ? append_arguments(program, number_of(*edge), registers, frame_top, sp)
                                     : append(abi::EventKind::enter, number_of(*edge), sp);
    if (!is_recorded) return;
    exit_has_work |= filter.enter(*site, *edge, call);
    if (has_readings) read_after_entry(has_exit ? site : nullptr, frame_top - 4);
  }
  const uintptr_t stub = stub_of(*edge) + (exit_has_work ? TRACER_ENTRY_SIZE : machine::stub_entry);
  if (has_exit) *slot = machine::with_signature(stub, frame_top, recipe.flags);
  probe_if_due();
}

/// Returns the real return address.
extern "C" uintptr_t tracer_leave(uintptr_t stub, uintptr_t frame_top) {
  const Edge& edge = edge_of(stub);
  append_exit(edge, frame_top, nullptr);
  return edge.return_address;
}

/// `registers` has only those that hold results.
extern "C" uintptr_t tracer_leave_with_result(uintptr_t stub, uintptr_t frame_top,
                                              const uintptr_t* registers) {
  const Edge& edge = edge_of(stub);
  rehook_callers(frame_top);
  append_exit(edge, frame_top, registers);
  return edge.return_address;
}

TRACER_EXPORT void __cyg_profile_func_enter(void* function, void* call_site) {
  if (!calls_are_wanted() || !record_cyg_event(abi::EventKind::enter, address_of(__builtin_return_address(0)),
                                               function, call_site, address_of(__builtin_dwarf_cfa())))
    count_if_paused();
}

TRACER_EXPORT void __cyg_profile_func_exit(void* function, void* call_site) {
  const uintptr_t sp = address_of(__builtin_dwarf_cfa());
  // In a gap, its entry has most likely been dropped.
  if (is_in_gap()) return lose_exit(sp);
  if (calls_are_wanted())
    record_cyg_event(abi::EventKind::leave, address_of(__builtin_return_address(0)), function, call_site, sp);
}

} // namespace tracer::runtime
