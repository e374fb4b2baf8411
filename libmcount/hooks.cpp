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

uintptr_t locate(abi::Location location, [[maybe_unused]] uint32_t recipe_flags, const uintptr_t* registers) {
#ifdef __x86_64__
  if (const uint32_t depth = recipe_flags >> abi::spilled_base_shift)
    return *(reinterpret_cast<const uintptr_t*>(registers[machine::frame_pointer]) - depth) + location.offset;
#endif
  return registers[location.base_register] + location.offset;
}

ProgramHandle result_program_of(const Edge& edge) { return wants_result(edge.program) ? edge.program : 0; }

/// One call on its way in: what is to be recorded of it, and by which edge.
class Entry {
public:
  Entry(const Site& site, const machine::Call& call) : site_(site), call_(call) {
    choose_values();
    choose_key(suits_assembly());
  }

  /// Null if the call can't be recorded.
  const Edge* edge() {
    const Edge* known = find_edge(key_);
    // The assembly doesn't report what a handler has interrupted.
    if (!known && has_exit_ && !is_tail_call() && returns_to_kernel(in_slot_)) {
      choose_key(false);
      known = find_edge(key_);
    }
    return known ? known : add_new_edge();
  }

  void record(const Edge& edge) const {
    bool exit_has_work =
        result_program_ || needs_runtime() || (is_tail_call() && in_slot_ & TRACER_ENTRY_SIZE);
    if (is_silent_ && begin_silent_call(edge, call_.frame_top)) {
      exit_has_work = true;
    } else {
      const FilterUpdate filter(call_.frame_top);
      const Trigger trigger(site_.actions.flags);
      if (edge.flags & abi::called_by_kernel && !is_tail_call()) report_interruption();
      if (!append_event(edge)) return;
      exit_has_work |= filter.enter(site_, edge, call_);
      if (has_readings_) read_after_entry(has_exit_ ? &site_ : nullptr, call_.frame_top - 4);
    }
    const uintptr_t stub = stub_of(edge) + (exit_has_work ? TRACER_ENTRY_SIZE : machine::stub_entry);
    if (has_exit_) slot() = machine::with_signature(stub, call_.frame_top, site_.recipe.flags);
    probe_if_due();
  }

private:
  uintptr_t& slot() const { return *reinterpret_cast<uintptr_t*>(call_.return_slot); }
  bool is_tail_call() const { return is_stub(in_slot_); }
  bool reads_callers() const { return abi::callers_read(site_.recipe.flags) != 0; }
  /// At both of its ends.
  bool needs_runtime() const { return reads_callers() || has_readings_; }

  /// A tail call returns for its caller too, so it takes on the job of recording that one's result.
  void choose_values() {
    if (load(site_.program) && !is_silent_) program_ = program_for(site_);
    if (wants_result(program_))
      result_program_ = program_;
    else if (is_tail_call())
      result_program_ = result_program_of(edge_of(in_slot_));
  }
  bool takes_over_result() const { return result_program_ && result_program_ != program_; }

  bool is_scoped() const { return TRACER_KEY_SCOPED != 0 && only_opens_scope(site_.actions); }

  /// Whether the assembly can record the next call on this edge by itself.
  bool suits_assembly() const {
    const bool needs_filter = site_.actions.has(abi::SiteActions::changes_scope | abi::SiteActions::triggers);
    if (!has_exit_ || needs_runtime() || (needs_filter && !is_silent_ && !is_scoped()) ||
        !machine::suits_assembly(call_))
      return false;
    return !program_ || (!takes_over_result() && assembly_takes_arguments(program_, call_));
  }

  void choose_key(bool is_for_assembly) {
    key_ = {EdgeKey::hidden_from_assembly(call_.site), caller_key()};
    sp_ = call_.frame_top;
    is_marked_ = is_for_assembly && (program_ || is_silent_);
    if (!is_for_assembly) return;
    key_.site = is_marked_ ? EdgeKey::marked(machine::site_key(call_)) : machine::site_key(call_);
    if (is_scoped()) key_.site = EdgeKey::scoped(key_.site);
    if (!is_silent_) sp_ = machine::sp_in_entry(call_);
  }

  /// A call that takes over a result needs an edge for each such caller, so it goes by the stub of the first
  /// in the chain.
  uintptr_t caller_key() const {
    if (!is_tail_call()) return in_slot_;
    const Edge& caller = edge_of(in_slot_);
    if (!takes_over_result()) return EdgeKey::tail_call(caller.return_address);
    const bool has_taken_over = is_stub(EdgeKey::tail_call(caller.key.caller));
    return has_taken_over ? caller.key.caller : EdgeKey::tail_call(stub_of(caller));
  }

  const Edge* add_new_edge() const {
    uint32_t flags = is_tail_call() ? uint32_t{abi::tail_call} : has_exit_ ? 0 : uint32_t{abi::no_exit};
    if (site_.actions.has(abi::SiteActions::probe)) flags |= abi::probe_call;
    const auto sp_offset = static_cast<int32_t>(call_.frame_top - sp_);
    const Edge* edge = add_edge(
        key_,
        {call_.site, without_stub(in_slot_), 0, flags, sp_offset, id_of(program_), id_of(result_program_)},
        is_marked_ ? program_ : result_program_);
    if (!edge || !calls_are_wanted()) return nullptr;
    probe_if_first();
    return edge;
  }

  /// An sp in another handler says nothing about the fiber that is running.
  [[gnu::noinline]] void report_interruption() const {
    const machine::Interruption interruption = machine::interruption_at(call_.frame_top, in_slot_);
    if (!interruption.is_on_alternate_stack()) append(abi::Notice::interrupted, interruption.sp);
  }

  bool append_event(const Edge& edge) const {
    if (!program_) return append(abi::EventKind::enter, number_of(edge), sp_);
    return append_arguments(program_, number_of(edge), call_.registers, call_.frame_top, sp_);
  }

  const Site& site_;
  const machine::Call& call_;
  const bool has_exit_ = !(site_.recipe.flags & abi::entry_only) && machine::can_sign(site_.recipe.flags);
  const bool has_readings_ = takes_readings && needs_readings(site_);
  /// The return address, or after a tail call the caller's stub.
  const uintptr_t in_slot_ = has_exit_ ? machine::without_signature(slot()) : 0;
  const bool is_silent_ = is_silent(site_) && has_exit_ && !is_tail_call() && !reads_callers();
  ProgramHandle program_ = 0;
  ProgramHandle result_program_ = 0;
  EdgeKey key_{};
  bool is_marked_ = false;
  uintptr_t sp_ = 0; ///< For the event.
};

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

void report_jump(uintptr_t sp) {
  const FilterUpdate filter(sp);
  filter.jump();
  append(abi::EventKind::jump, 0, sp);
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

  if (is_filtering && is_dropped_tail_call(call)) return;
  Entry entry(*site, call);
  if (const Edge* edge = entry.edge())
    entry.record(*edge);
  else
    count_if_paused();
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

} // namespace tracer::runtime
