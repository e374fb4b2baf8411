#include "libmcount/filter.h"

#include "libmcount/events.h"
#include "libmcount/lifecycle.h"
#include "libmcount/own_stack.h"
#include "libmcount/reserve.h"
#include "libmcount/session.h"
#include "libmcount/triggers.h"

TRACER_RESERVE(tracer_droppable, (1 << TRACER_DROPPABLE_BITS));

namespace tracer::runtime {
namespace {

using Actions = abi::SiteActions;

bool can_drop;
bool has_given_up;
/// The recorder sees a fiber's suspension only in the next call on another stack, which may be a hidden one.
bool has_other_stacks;

FilterFrame innermost(const ThreadFilter& filter) {
  if (load(has_given_up)) return {0, 0, 0, FilterFrame::unknown, false, false};
  if (filter.depth) return filter.frames[filter.depth - 1];
  const abi::Filter& options = session->filter;
  const auto scope = options.starts_outside ? FilterFrame::outside : FilterFrame::inside;
  return {this_thread().stack.top, 0, static_cast<uint8_t>(options.levels), scope, false, false};
}

bool drops_beneath(FilterFrame frame) {
  return frame.scope == FilterFrame::inside ? frame.levels == 0 : frame.scope != FilterFrame::unknown;
}

/// Then every reported call gets a frame.
bool is_watched_beneath(FilterFrame frame) {
  return frame.scope == FilterFrame::inside ? frame.levels != abi::unlimited_levels : drops_beneath(frame);
}

/// As `select::Stage` does.
void apply(Actions actions, FilterFrame& frame) {
  if (actions.has(Actions::notrace)) frame.scope = FilterFrame::excluded;
  if (actions.has(Actions::filter) && frame.scope != FilterFrame::excluded) {
    frame.scope = FilterFrame::inside;
    frame.levels = session->filter.levels;
  }
  if (actions.has(Actions::sets_levels)) frame.levels = actions.levels;
  const bool is_shown = frame.scope == FilterFrame::inside && frame.levels > 0 && !actions.has(Actions::hide);
  if (is_shown && frame.levels != abi::unlimited_levels) frame.levels--;
}

bool is_snapshot_due(FilterFrame frame) {
  return frame.takes_snapshot &&
         (now() - frame.start) % (uint64_t{1} << FilterFrame::time_bits) >= session->filter.snapshot_ticks;
}

/// Returns whether any of them could have taken a snapshot.
bool pop_frames_up_to(ThreadFilter& filter, uintptr_t sp) {
  bool has_trigger = false;
  while (filter.depth && filter.frames[filter.depth - 1].top <= sp) {
    const FilterFrame frame = filter.frames[--filter.depth];
    has_trigger |= frame.takes_snapshot;
    if (is_snapshot_due(frame)) keep_for_snapshot();
  }
  return has_trigger;
}

void note_other_stack() {
  if (load(has_other_stacks)) return;
  store(has_other_stacks, true);
  forget_droppable_sites();
}

void add_droppable_site(const Site& site, const machine::Call& call) {
  constexpr uint32_t harmless = abi::returns_twice | abi::signed_with_key_a | abi::signed_with_key_b;
  const abi::Recipe& recipe = site.recipe;
  if (site.actions.has(~(Actions::hide | Actions::changes_scope)) || recipe.flags & ~harmless ||
      !machine::suits_assembly(call) || recipe.frame_top.base_register != recipe.return_slot.base_register)
    return;
  const uintptr_t distance = call.frame_top - machine::frame_base(call);
  const DropClass drop_class = site.actions.has(Actions::changes_scope)                     ? scope_changing
                               : site.actions.has(Actions::hide) && !load(has_other_stacks) ? hidden
                                                                                            : plain;
  uintptr_t& entry = tracer_droppable[(call.site & TRACER_DROPPABLE_MASK) / sizeof(uintptr_t)];
  const uintptr_t wanted = call.site ^ (distance | drop_class);
  if (distance < TRACER_DROP_FRAME_LIMIT && load(entry) != wanted) store(entry, wanted);
}

} // namespace

bool is_filtering;

void start_filter() {
  is_filtering = session->filter.is_used;
  can_drop =
      load(session->gate) & abi::gate_filtered && make_writable(tracer_droppable, 1 << TRACER_DROPPABLE_BITS);
}

void forget_droppable_sites() {
  for (uintptr_t i = 0; can_drop && i < (1 << TRACER_DROPPABLE_BITS) / sizeof(uintptr_t); i++)
    if (load(tracer_droppable[i])) store(tracer_droppable[i], uintptr_t{0});
}

void give_up_filtering() {
  if (load(has_given_up)) return;
  store(has_given_up, true);
  forget_droppable_sites();
}

void forget_frames_up_to(uintptr_t sp) { pop_frames_up_to(this_thread().filter, sp); }

bool FilterUpdate::begin(uintptr_t sp) {
  ThreadState& thread = this_thread();
  if (!thread.stack.top && !prepare_thread(Uninterrupted())) return false;
  stop_dropping(thread.writer);
  if (sp < thread.filter.updating_at || !is_own_stack(thread.stack, sp)) return false;
  store(thread.filter.updating_at, sp);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  return true;
}

void FilterUpdate::end() {
  ThreadState& thread = this_thread();
  const FilterFrame frame = innermost(thread.filter);
  watch_every_event(is_watched_beneath(frame));
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  store(thread.filter.updating_at, uintptr_t{0});
  if (thread.vfork_checks_left || load(has_given_up)) return;
  uintptr_t* ceilings = thread.writer.drop_ceilings;
  ceilings[plain] = drops_beneath(frame) ? frame.top : 0;
  ceilings[hidden] = load(has_other_stacks) ? ceilings[plain] : thread.stack.top;
  ceilings[scope_changing] = ceilings[scope_changing | hidden] =
      frame.scope == FilterFrame::excluded ? frame.top : 0;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  store(thread.writer.drop_floor, thread.stack.top - thread.stack.known_depth);
}

bool FilterUpdate::follow_entry(const Site& site, const Edge& edge, const machine::Call& call) const {
  const bool takes_snapshot = site.actions.has(Actions::snapshot);
  ThreadFilter& filter = this_thread().filter;
  if (!is_active_) {
    if (!load(has_other_stacks) && !is_own_stack(this_thread().stack, sp_)) note_other_stack();
    return takes_snapshot;
  }

  const bool has_exit = !(edge.flags & abi::no_exit);
  const bool is_above_callers = innermost(filter).top <= sp_;
  // Either shows another stack within the thread's own.
  if ((edge.flags & abi::made_up_return && has_exit) ||
      (edge.flags & abi::called_by_kernel && is_above_callers))
    give_up_filtering();
  if (!(edge.flags & abi::tail_call)) pop_frames_up_to(filter, sp_);
  if (can_drop && !load(has_given_up)) add_droppable_site(site, call);

  const FilterFrame caller = innermost(filter);
  const bool changes_scope = site.actions.has(Actions::changes_scope);
  if (caller.scope == FilterFrame::unknown) return takes_snapshot;
  if (!changes_scope && !(has_exit && (takes_snapshot || is_watched_beneath(caller)))) return false;

  constexpr uintptr_t sp_tolerance = 256; // The top of a frame may be known only roughly.
  FilterFrame frame = caller;
  apply(site.actions, frame);
  if (!has_exit || filter.depth + 1 == ThreadFilter::capacity) frame.scope = FilterFrame::unknown;
  frame.top = sp_;
  frame.takes_snapshot = takes_snapshot;
  frame.start = takes_snapshot ? now() : 0;
  frame.returns_for_caller =
      edge.flags & abi::tail_call && caller.top + sp_tolerance - sp_ <= 2 * sp_tolerance;
  filter.frames[filter.depth] = frame;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  filter.depth++;
  return true;
}

void FilterUpdate::follow_exit(const Edge& edge) const {
  if (is_active_ && pop_frames_up_to(this_thread().filter, sp_)) return;
  if (!session->retention.whole_rings) return;
  // With no frame, the call's duration isn't known.
  if (const Site* site = site_of(edge); site && site->actions.has(Actions::snapshot)) keep_for_snapshot();
}

void FilterUpdate::jump() const {
  if (is_active_) pop_frames_up_to(this_thread().filter, sp_);
}

void FilterUpdate::unwind() const {
  if (!is_active_) return;
  ThreadFilter& filter = this_thread().filter;
  for (uint32_t i = 0; i < filter.depth; i++)
    if (is_snapshot_due(filter.frames[i])) keep_for_snapshot();
  // Otherwise the stub may be that of a call with no frame. Nothing is dropped until a later call shows.
  if (!is_watched_beneath(innermost(filter))) return;
  while (filter.depth && filter.frames[--filter.depth].returns_for_caller) continue;
}

} // namespace tracer::runtime
