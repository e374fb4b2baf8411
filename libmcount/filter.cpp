#include "libmcount/filter.h"

#include "libmcount/depth_review.h"
#include "libmcount/events.h"
#include "libmcount/lifecycle.h"
#include "libmcount/open_calls.h"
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
bool sets_levels;
/// The recorder sees a fiber's suspension only in the next call on another stack, which may be a hidden one.
bool has_other_stacks;

FilterFrame outermost; ///< But for its top.

FilterFrame plain_frame(uintptr_t top, FilterFrame::Scope scope, uint8_t levels) {
  return {top, scope, levels, false, false, false, false};
}

FilterFrame innermost(const ThreadState& thread) {
  if (load(has_given_up)) return plain_frame(0, FilterFrame::unknown, 0);
  if (thread.filter.depth) return thread.filter.frames[thread.filter.depth - 1];
  return plain_frame(thread.stack.top, outermost.scope, outermost.levels);
}

bool drops_beneath(FilterFrame frame, const DepthReview& review) {
  if (frame.scope != FilterFrame::inside) return frame.scope != FilterFrame::unknown;
  return frame.levels == 0 && review.phase == DepthReview::Phase::dropping;
}

/// Then every reported call comes to C++, and most get a frame.
bool is_watched_beneath(FilterFrame frame, const DepthReview& review) {
  if (frame.scope != FilterFrame::inside) return frame.scope != FilterFrame::unknown;
  return frame.levels != abi::unlimited_levels && review.phase != DepthReview::Phase::resting;
}

/// With a function's own limit, a frame that has gone unnoticed could have too few levels.
bool is_under_review(FilterFrame frame) {
  return frame.scope == FilterFrame::inside && frame.levels != abi::unlimited_levels && !sets_levels;
}

/// At rest too, since the frames then catch up.
bool has_frames_for_callees(FilterFrame frame, const DepthReview& review) {
  return is_watched_beneath(frame, review) || is_under_review(frame);
}

/// As `select::Stage` does.
void apply(Actions actions, FilterFrame& frame) {
  if (actions.has(Actions::notrace)) frame.scope = FilterFrame::excluded;
  if (actions.has(Actions::filter) && frame.scope != FilterFrame::excluded) {
    frame.scope = FilterFrame::inside;
    frame.levels = outermost.levels;
  }
  if (actions.has(Actions::sets_levels)) frame.levels = actions.levels;
  const bool is_shown = frame.scope == FilterFrame::inside && frame.levels > 0 && !actions.has(Actions::hide);
  if (is_shown && frame.levels != abi::unlimited_levels) frame.levels--;
}

bool is_snapshot_due(const ThreadFilter& filter, uint32_t index) {
  return filter.frames[index].takes_snapshot &&
         now() - filter.starts[index] >= session->filter.snapshot_ticks;
}

/// `start` is zero unless the call's duration matters.
void push(ThreadFilter& filter, FilterFrame frame, uint64_t start = 0) {
  if (filter.depth + 1 == ThreadFilter::capacity) frame.scope = FilterFrame::unknown;
  filter.starts[filter.depth] = start;
  filter.frames[filter.depth] = frame;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  filter.depth++;
}

/// It has no stub, so an unwinder's report is about its caller.
void push_open_call(ThreadFilter& filter, FilterFrame frame) {
  frame.stays_open = frame.returns_for_caller = true;
  push(filter, frame);
}

/// Returns whether any of them could have taken a snapshot.
bool pop_frames_up_to(ThreadFilter& filter, uintptr_t sp) {
  bool has_trigger = false;
  while (filter.depth && filter.frames[filter.depth - 1].top <= sp) {
    has_trigger |= filter.frames[--filter.depth].takes_snapshot;
    if (is_snapshot_due(filter, filter.depth)) keep_for_snapshot();
  }
  return has_trigger;
}

/// A call of a function of -F has no frame here, and relies on an outer one, which must then stay.
bool can_follow(const OpenCalls& calls, OwnStack& stack) {
  for (uint32_t depth = 0; depth < calls.size(); depth++) {
    const Site* site = site_of(calls.edge(depth));
    if (!site || site->actions.has(Actions::changes_scope) || !is_own_stack(stack, calls.sp(depth)))
      return false;
  }
  return !calls.highest_sp() || is_own_stack(stack, calls.highest_sp());
}

/// Brings the frames up to date with the calls that the assembly has reported at rest.
[[gnu::noinline]] void catch_up(ThreadState& thread) {
  ThreadFilter& filter = thread.filter;
  OpenCalls calls;
  if (filter.review.followed_ring != thread.writer.ring ||
      !calls.find(thread.writer, filter.review.followed_cursor) || !can_follow(calls, thread.stack)) {
    // To count levels afresh from here can only drop too few.
    for (uint32_t i = 0; i < filter.depth; i++) filter.frames[i].levels = outermost.levels;
    return;
  }
  pop_frames_up_to(filter, calls.highest_sp());
  for (uint32_t depth = 0; depth < calls.size(); depth++) {
    const FilterFrame caller = innermost(thread);
    if (!is_under_review(caller) || caller.levels == 0) return;
    const Edge& edge = calls.edge(depth);
    const Site* site = site_of(edge);
    if (!site || edge.flags & (abi::no_exit | abi::probe_call)) continue;
    FilterFrame frame = plain_frame(calls.sp(depth), caller.scope, caller.levels);
    frame.returns_for_caller = edge.flags & abi::tail_call;
    apply(site->actions, frame);
    push(filter, frame);
  }
}

bool may_become_silent(Actions actions) {
  return actions.has(Actions::notrace) && !actions.has(~(Actions::changes_scope | Actions::hide));
}

[[gnu::noinline]] void count_brief_call(const Edge& edge, uint64_t start) {
  auto* site = const_cast<Site*>(site_of(edge));
  if (!site || !may_become_silent(site->actions)) return;
  const uint8_t count = load(site->actions.brief_calls);
  const bool is_brief = now() - start < session->filter.brief_ticks;
  if (count < UINT8_MAX) store<uint8_t>(site->actions.brief_calls, is_brief ? count + 1 : 0);
}

[[gnu::noinline]] void report_silent_call(ThreadState& thread) {
  const uintptr_t top = load(thread.writer.silent_top);
  const Edge& edge = *edge_chains().at(thread.writer.silent_edge);
  if (!top || !machine::swap_if_unchanged(thread.writer.silent_top, top, uintptr_t{0})) return;
  store(thread.filter.updating_at, top);
  append(abi::EventKind::enter, number_of(edge), top);
  if (innermost(thread).scope != FilterFrame::unknown)
    push(thread.filter, plain_frame(top, FilterFrame::excluded, 0));
  watch_every_event(is_watched_beneath(innermost(thread), thread.filter.review));
  store(thread.filter.updating_at, uintptr_t{0});
}

constexpr Range all_code{0, UINTPTR_MAX};

uintptr_t& entry_for(uintptr_t site) {
  return tracer_droppable[(site & TRACER_DROPPABLE_MASK) / sizeof(uintptr_t)];
}

void note_other_stack() {
  if (load(has_other_stacks)) return;
  store(has_other_stacks, true);
  forget_droppable_sites(all_code);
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
  uintptr_t& entry = entry_for(call.site);
  const uintptr_t wanted = call.site ^ (distance | drop_class);
  if (distance < TRACER_DROP_FRAME_LIMIT && load(entry) != wanted) store(entry, wanted);
}

} // namespace

bool is_filtering;

void start_filter() {
  is_filtering = session->filter.is_used;
  outermost.scope = session->filter.starts_outside ? FilterFrame::outside : FilterFrame::inside;
  outermost.levels = session->filter.levels;
  sets_levels = session->filter.sets_levels;
  can_drop =
      load(session->gate) & abi::gate_filtered && make_writable(tracer_droppable, 1 << TRACER_DROPPABLE_BITS);
}

void forget_droppable_sites(Range code) {
  constexpr uintptr_t table_size = 1 << TRACER_DROPPABLE_BITS;
  const uintptr_t size = code.size() < table_size ? code.size() + sizeof(uintptr_t) : table_size;
  for (uintptr_t offset = 0; can_drop && offset < size; offset += sizeof(uintptr_t))
    if (uintptr_t& entry = entry_for(code.begin + offset); load(entry)) store(entry, uintptr_t{0});
}

bool is_dropped_tail_call(const machine::Call& call) {
  const Writer& writer = this_thread().writer;
  if (call.frame_top != load(writer.scope_top) || call.frame_top < load(writer.drop_floor)) return false;
  const uintptr_t entry = load(entry_for(call.site)) ^ call.site;
  const DropClass drop_class = (entry & TRACER_DROP_CLASS_MASK) == scope_changing ? scope_changing : plain;
  return entry < TRACER_DROP_FRAME_LIMIT && call.frame_top == load(writer.drop_ceilings[drop_class]) &&
         is_stub(machine::without_signature(*reinterpret_cast<const uintptr_t*>(call.return_slot)));
}

void give_up_filtering() {
  if (load(has_given_up)) return;
  store(has_given_up, true);
  forget_droppable_sites(all_code);
}

void forget_frames_up_to(uintptr_t sp) { pop_frames_up_to(this_thread().filter, sp); }

[[gnu::flatten]] bool FilterUpdate::begin(uintptr_t sp) {
  ThreadState& thread = this_thread();
  if (!thread.stack.top && !prepare_thread(Uninterrupted())) return false;
  stop_dropping(thread.writer);
  if (load(thread.writer.silent_top)) report_silent_call(thread);
  if (sp < thread.filter.updating_at || !is_own_stack(thread.stack, sp)) return false;
  store(thread.filter.updating_at, sp);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (thread.filter.review.phase == DepthReview::Phase::resting) catch_up(thread);
  return true;
}

[[gnu::flatten]] void FilterUpdate::end() {
  ThreadState& thread = this_thread();
  ThreadFilter& filter = thread.filter;
  end_rest_if_due(filter.review, thread.writer.cursor);
  filter.review.followed_ring = thread.writer.ring;
  filter.review.followed_cursor = thread.writer.cursor;
  const FilterFrame frame = innermost(thread);
  const bool is_watched = is_watched_beneath(frame, filter.review);
  if (filter.is_watching != is_watched) watch_every_event(is_watched);
  thread.writer.scope_top = frame.top;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  store(filter.updating_at, uintptr_t{0});
  if (thread.vfork_checks_left || !thread.writer.words || load(has_given_up)) return;
  uintptr_t* ceilings = thread.writer.drop_ceilings;
  ceilings[plain] = drops_beneath(frame, filter.review) ? frame.top : 0;
  ceilings[hidden] = load(has_other_stacks) || frame.stays_open ? ceilings[plain] : thread.stack.top;
  ceilings[scope_changing] = ceilings[scope_changing | hidden] =
      frame.scope == FilterFrame::excluded ? frame.top : 0;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  store(thread.writer.drop_floor, thread.stack.top - thread.stack.known_depth);
}

[[gnu::flatten]] bool FilterUpdate::follow_entry(const Site& site, const Edge& edge,
                                                 const machine::Call& call) const {
  const bool takes_snapshot = site.actions.has(Actions::snapshot);
  ThreadState& thread = this_thread();
  ThreadFilter& filter = thread.filter;
  if (!is_active_) {
    if (!load(has_other_stacks) && !is_own_stack(thread.stack, sp_)) note_other_stack();
    return takes_snapshot;
  }

  const bool has_exit = !(edge.flags & abi::no_exit);
  // Either shows another stack within the thread's own.
  if ((edge.flags & abi::made_up_return && has_exit) ||
      (edge.flags & abi::called_by_kernel && innermost(thread).top <= sp_))
    give_up_filtering();
  if (!(edge.flags & abi::tail_call)) pop_frames_up_to(filter, sp_);
  if (can_drop && !load(has_given_up)) add_droppable_site(site, call);

  const FilterFrame caller = innermost(thread);
  if (caller.scope == FilterFrame::unknown) return takes_snapshot;
  const bool is_followed = has_frames_for_callees(caller, filter.review);
  const bool changes_scope = site.actions.has(Actions::changes_scope) &&
                             (is_followed || sp_ >= caller.top || !only_opens_scope(site.actions));
  bool needs_frame = is_followed;
  if (is_under_review(caller)) {
    review_call(filter.review, caller.levels == 0, thread.writer.cursor);
    // Unless they are dropped, the calls that are too deep would only fill the frames.
    needs_frame = caller.levels > 0 || filter.review.phase == DepthReview::Phase::dropping;
  }
  if (!changes_scope && !(has_exit && (takes_snapshot || needs_frame))) {
    if (!has_exit && site.recipe.flags & abi::needs_real_caller && !drops_beneath(caller, filter.review))
      push_open_call(filter, plain_frame(sp_, caller.scope, caller.levels));
    return false;
  }

  FilterFrame frame = caller;
  apply(site.actions, frame);
  if (!has_exit) frame.scope = FilterFrame::unknown;
  frame.top = sp_;
  frame.takes_snapshot = takes_snapshot;
  frame.stays_open = !has_exit;
  // Unless each call gets a frame, one that is merely near may be that of an outer call.
  const uintptr_t tolerance = is_followed ? abi::sp_tolerance : 0;
  frame.returns_for_caller = edge.flags & abi::tail_call && caller.top + tolerance - sp_ <= 2 * tolerance;
  frame.opens_scope = site.actions.has(Actions::filter) && frame.scope == FilterFrame::inside;
  push(filter, frame, takes_snapshot || may_become_silent(site.actions) ? now() : 0);
  return true;
}

[[gnu::flatten]] void FilterUpdate::follow_exit(const Edge& edge) const {
  if (is_active_) {
    ThreadFilter& filter = this_thread().filter;
    const uint32_t depth = filter.depth;
    if (pop_frames_up_to(filter, sp_)) return;
    if (filter.depth + 1 == depth && filter.starts[filter.depth])
      count_brief_call(edge, filter.starts[filter.depth]);
  }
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
    if (is_snapshot_due(filter, i)) keep_for_snapshot();
  // Otherwise the stub may be that of a call with no frame. Nothing is dropped until a later call shows.
  if (!has_frames_for_callees(innermost(this_thread()), filter.review)) return;
  // To pop too many frames is safe only while that gives more levels.
  const auto may_pop = [&] {
    return !(filter.review.has_unframed_calls && filter.frames[filter.depth - 1].opens_scope);
  };
  while (filter.depth && may_pop() && filter.frames[--filter.depth].returns_for_caller) continue;
}

} // namespace tracer::runtime
