#include "recorder/stacks/stack_tracker.h"

#include <algorithm>
#include <utility>

namespace tracer::recorder {
namespace {

using trace::Ending;
using trace::Opening;
using Unhooked = Frame::Unhooked;
using Goal = FrameSearch::Goal;

} // namespace

/// Comes before every event, so that the calls which start after a gap stay unmarked.
void StackTracker::mark_frames_in_gap() {
  if (!gaps_.any_since(std::exchange(gap_changes_seen_, gaps_.changes))) return;
  for (size_t i = stack_.frames.size(); i > 0 && !stack_.frames[i - 1].spans_gap; i--)
    stack_.frames[i - 1].spans_gap = true;
}

/// A fiber that left a thread with no further event there is still among that thread's frames.
FiberRunner* StackTracker::last_host(const FrameSearch& search, std::optional<Match> best) const {
  FiberRunner* host = nullptr;
  for (FiberRunner* other : fibers_.runners()) {
    if (other == this) continue;
    const std::span<const Frame> fiber = other->running_fiber();
    if (StackClassifier::is_within(fiber, search.sp())) return other;
    // A large frame puts the first event after a migration far below the last one before it.
    const std::optional<Match> match = search.in(fiber);
    if (!match || (best && !match->is_better_than(*best)) ||
        classifier_.is_beyond_own_calls(fiber[match->index], search.sp()) ||
        !classifier_.shows_migration(*match, search.edge(), has_seen_every_call()))
      continue;
    best = match;
    host = other;
  }
  return host;
}

std::optional<FoundFrame> StackTracker::find(const FrameSearch& search) {
  const std::optional<FoundFrame> found = find_here_or_parked(search);
  FiberRunner* host = last_host(search, found);
  if (!host) return found;
  host->park_fiber();
  return find_here_or_parked(search);
}

std::optional<FoundFrame> StackTracker::find_here_or_parked(const FrameSearch& search) {
  std::optional<FoundFrame> best;
  const auto consider = [&](std::span<const Frame> frames, size_t first,
                            std::optional<Fibers::Handle> parked) {
    const auto match = search.in(frames);
    if (match && (!best || match->is_better_than(*best)) &&
        !classifier_.is_beyond_own_calls(frames[match->index], search.sp()))
      best = FoundFrame{{first + match->index, match->distance, match->is_certain}, parked};
  };
  for (size_t number = stack_.segments.size(); number-- > 0;) {
    const size_t first = stack_.segments[number];
    consider(stack_.segment(number), first, std::nullopt);
    if (best && search.goal() == Goal::caller && classifier_.stays_in_handler(first, search.edge())) break;
  }
  if (best && StackClassifier::rules_out_fibers(*best)) return best;
  for (const auto& place : {fibers_.at_or_above(search.sp()), fibers_.at_or_below(search.sp())}) {
    if (!place) continue;
    if (gaps_.any_since(std::exchange(place->fiber->gap_changes, gaps_.changes)))
      for (Frame& frame : place->fiber->frames) frame.spans_gap = true;
    consider(place->fiber->frames, 0, place->fiber);
  }
  return best;
}

/// The first call of each function is reported, so a caller with a hook has an edge by now.
void StackTracker::look_up_caller(Edge& edge) const {
  if (!edge.caller || edge.flags & caller_is_looked_up) return;
  edge.flags |= caller_is_looked_up;
  const auto caller = std::ranges::find(edges_, edge.caller, &Edge::code);
  if (caller != edges_.end() && !(caller->flags & culled)) edge.flags |= caller_has_hook;
}

/// Makes the caller the innermost frame, or says what kind of stack the call is the first on.
StackTracker::Start StackTracker::return_to_caller(uint32_t number, uint64_t sp, uint64_t time) {
  using Stack = StackClassifier::Stack;
  Edge& edge = edges_[number];
  if (edge.flags & may_be_dropped && edges_[stack_.frames.back().edge].flags & abi::no_exit)
    look_up_caller(edge);
  const FrameSearch search(Goal::caller, edges_, number, sp);
  if (const auto caller = find(search); caller && classifier_.is_called_from(*caller, edge)) {
    return_to(*caller, time);
    return Start::same_segment;
  }
  const Stack stack = classifier_.stack_of_first_call(edge, sp);
  if (stack == Stack::unknown) return Start::new_segment;

  suspend_fiber(time);
  if (stack != Stack::own) {
    if (stack == Stack::fiber) fibers_.add_entry_point(edge.return_address);
    forget_fibers_in(StackClassifier::memory_of_new_fiber(sp));
    return Start::new_fiber;
  }
  const auto caller = stack_.segments.empty() ? std::nullopt : search.in(stack_.segment(0));
  const size_t kept = 1 + (caller ? caller->index + 1 : 0); // The sentinel, and the frames up to the caller.
  close_down_to(kept, time, Ending::unwound);
  return caller ? Start::same_segment : Start::new_segment;
}

bool StackTracker::return_to_tail_caller(uint32_t edge, uint64_t sp, uint64_t time) {
  const auto caller = find({Goal::tail_caller, edges_, edge, sp});
  if (!caller) return false;
  // A fiber that began in the same way is dead, and a new one has its stack.
  if (caller->parked && (*caller->parked)->frames.front().edge == edge) return false;
  const bool is_on_running_fiber = !caller->parked && is_on_fiber() && caller->index >= stack_.fiber_start;
  if (is_on_running_fiber && stack_.frames[stack_.fiber_start].edge == edge) return false;
  return_to(*caller, time);
  if (stack_.frames.back().tail_depth < max_tail_depth) return true;

  // Goes back to an earlier call of the same function, so that each call still sits under its real caller.
  const auto chain = stack_.frames.end() - 1 - max_tail_depth;
  const auto earlier =
      std::ranges::find(chain, stack_.frames.end() - 2, stack_.frames.back().function, &Frame::function);
  close_down_to(earlier + 1 - stack_.frames.begin(), time, Ending::returned);
  return true;
}

void StackTracker::prepare_for_handler(const Edge& edge, uint64_t sp, uint64_t time) {
  // A handler that was jumped out of shows when another starts in the same place.
  const auto abandoned = std::ranges::find_if(
      stack_.segments, [&](size_t start) { return classifier_.replaces_handler(stack_.frames[start], sp); });
  if (abandoned != stack_.segments.end()) close_down_to(*abandoned, time, Ending::unwound);
  // The signal may be the first sign of a switch of fibers. It ends no call, since it may have come between a
  // return and its event.
  const std::optional<uint64_t> reported = std::exchange(interrupted_sp_, std::nullopt);
  // The hooks of -finstrument-functions don't find the signal frame, so there the handler's own sp must do.
  if (!reported && !(edge.flags & abi::cyg_enter)) return;
  auto running = find({Goal::nearest_above, edges_, 0, reported ? *reported - abi::sp_tolerance : sp});
  if (!running || !StackClassifier::is_running_under(*running)) return;
  if (!running->parked) {
    if (reported && running->index < stack_.fiber_start) suspend_fiber(time);
  } else if (reported || classifier_.is_innermost(*running)) {
    running->index = (*running->parked)->frames.size() - 1;
    return_to(*running, time);
  }
}

void StackTracker::return_to(const FoundFrame& found, uint64_t time) {
  size_t index = found.index;
  if (found.parked) {
    const std::vector<Frame> resumed = fibers_.take(*found.parked);
    suspend_fiber(time);
    index += stack_.frames.size();
    for (const Frame& frame : resumed) reopen(frame, &frame == resumed.data(), time, Opening::resumed);
  } else if (index < stack_.fiber_start) {
    suspend_fiber(time);
  }
  close_down_to(index + 1, time, Ending::unwound);
}

/// With both -pg and -finstrument-functions, the second hook reports the call that the first has just opened.
bool StackTracker::take_second_entry(const Edge& edge, uint64_t sp) {
  Frame& frame = stack_.frames.back();
  if (!(edge.flags & abi::cyg_enter) || frame.function != edge.function || frame.sp < sp) return false;
  const Edge& first = edges_[frame.edge];
  return !(first.flags & abi::cyg_enter) && first.code == edge.code &&
         first.return_address == edge.return_address && !std::exchange(frame.was_entered_twice, true);
}

void StackTracker::enter(uint32_t number, uint64_t sp, uint64_t time, const CapturedValues* arguments) {
  mark_frames_in_gap();
  if (std::exchange(has_new_stack_, false)) forget_fibers_in(classifier_.own_memory());
  Edge& edge = edges_[number];
  Frame frame{sp + edge.entry_offset, number, edge.function};
  if (take_second_entry(edge, sp)) return;
  if (classifier_.follows_thread_function(edge, frame.sp)) finish(time);
  Start start = Start::same_segment;
  if (edge.flags & abi::tail_call && return_to_tail_caller(number, frame.sp, time)) {
    frame.tail_depth = stack_.frames.back().tail_depth + 1;
  } else if (edge.flags & abi::called_by_kernel && !(edge.flags & inlined)) {
    prepare_for_handler(edge, frame.sp, time);
    start = Start::new_segment;
  } else {
    // A patched function that switches stacks leaves its stub in the link register, so a fiber's first
    // function looks like a tail call from nowhere. So does a tail call whose caller we missed.
    if (edge.flags & abi::tail_call && has_seen_every_call()) edge.learn_that_it_starts_fibers();
    start = return_to_caller(number, frame.sp, time);
  }

  for (size_t i = stack_.frames.size(), left = edge.callers_read; left > 0 && i-- > 1;) {
    const Unhooked how = edge.flags & abi::no_exit ? Unhooked::for_good : Unhooked::for_a_while;
    stack_.frames[i].unhooked = std::max(stack_.frames[i].unhooked, how);
    if (stack_.frames[i].tail_depth == 0 && stack_.frames[i].sp != frame.sp) left--;
  }
  if (edge.flags & abi::no_exit && !(edge.flags & has_known_frame)) {
    sink_.enter(edge.function, time, Opening::called);
    if (arguments) sink_.attach(edge.argument_program, time, *arguments);
    if (edge.call_site != Edge::never) sink_.attach_call_site(edge.call_site, time);
    return sink_.leave(time, Ending::unknown);
  }
  const uint64_t gap = stack_.frames.back().sp - frame.sp;
  if (start == Start::same_segment && gap < Edge::never && edge.callers_read == 0 &&
      (frame.tail_depth > 0) == (edge.flags & abi::tail_call))
    edge.learn({stack_.frames.back().function, static_cast<uint32_t>(gap)});
  open(frame, start, time, Opening::called);
  if (arguments) edge.argument_layout = sink_.attach(edge.argument_program, time, *arguments);
  if (edge.call_site != Edge::never) sink_.attach_call_site(edge.call_site, time);
  if (!arguments) return;
  const bool is_only_for_lock = edge.flags & lock_entry && edge.argument_layout.id == UsualLayout::unwanted &&
                                (!edge.result_program || edge.lock.success != LockCall::Success::always);
  data_ = std::max(data_, is_only_for_lock ? Data::of_locks : Data::any);
}

/// For the hot loop, whose frames end at `top`. Says whether `enter` would do no more than open the call
/// there.
[[gnu::noinline]] bool StackTracker::learn_plain_call(const Frame* top, uint32_t number, uint64_t sp) {
  constexpr uint32_t needs_care = abi::tail_call | abi::called_by_kernel | abi::made_up_return |
                                  abi::no_exit | abi::cyg_enter | inlined | destroys_thread_local | undefined;
  Edge& edge = edges_[number];
  if (edge.flags & needs_care || edge.callers_read || has_new_stack_ || stack_.segments.size() > 1 ||
      !fibers_.are_absent())
    return false;
  const std::span<const Frame> calls(&stack_.frames[1], top + 1);
  if (calls.empty()) return classifier_.is_near_top(sp);
  const auto caller = FrameSearch(Goal::caller, edges_, number, sp).in(calls);
  if (!caller || caller->index + 1 != calls.size() || !StackClassifier::is_plain_callee(*caller))
    return false;
  if (caller->distance < Edge::never) edge.learn({top->function, static_cast<uint32_t>(caller->distance)});
  return true;
}

void StackTracker::leave(uint32_t number, uint64_t sp, uint64_t time, const CapturedValues* result,
                         Ending ending, const BeforeExit& before_exit) {
  mark_frames_in_gap();
  Edge& edge = edges_[number];
  const bool is_cyg = edge.flags & (abi::cyg_leave | abi::cyg_leave_by_jump);
  if (const auto returning = find({Goal::returning_call, edges_, number, sp})) {
    return_to(*returning, time);
    if (is_cyg && !(edges_[stack_.frames.back().edge].flags & abi::cyg_enter)) return; // Its stub ends it.
    edge.exit_offset = static_cast<int32_t>(sp - stack_.frames.back().sp);
    return close_with_tail_callers(time, ending, result, before_exit);
  }
  // Its entry came before a fork, or on a fiber that has been forgotten. Or it is `setjmp`, returning again.
  if (!is_cyg && !(edge.flags & abi::called_by_kernel)) return_to_caller(number, sp, time);
  if (edge.flags & returns_twice || (is_cyg && gaps_.changes != 0)) return;
  sink_.enter(edge.function, time, unseen_opening_);
  if (result) sink_.attach(edge.argument_program, time, *result);
  sink_.leave(time, ending);
}

bool StackTracker::catch_up(uint64_t sp, uint64_t time) {
  mark_frames_in_gap();
  const auto innermost = find({Goal::nearest_above, edges_, 0, sp});
  if (!innermost || !StackClassifier::is_running_under(*innermost)) return false;
  return_to(*innermost, time);
  return true;
}

void StackTracker::unwind(uint64_t sp, uint64_t time) {
  mark_frames_in_gap();
  // The unwinder has found its place already if it is still at the same sp, with no call since.
  const bool is_same_pass = last_unwind_ == std::pair(sp, stack_.frames.size());
  if (!is_same_pass && !catch_up(sp, time)) return;
  // Only a call with a stub is reported.
  while (stack_.frames.size() > 1 && edges_[stack_.frames.back().edge].flags & abi::no_exit)
    close_down_to(stack_.frames.size() - 1, time, Ending::unwound);
  if (stack_.frames.size() > 1) close_with_tail_callers(time, Ending::unwound);
  last_unwind_ = {sp, stack_.frames.size()};
}

void StackTracker::jump(uint64_t sp, uint64_t time) {
  mark_frames_in_gap();
  const auto innermost = find({Goal::nearest_above, edges_, 0, sp});
  if (innermost && StackClassifier::is_running_under(*innermost)) {
    // A switch to another fiber shows with more certainty at the next event.
    if (!innermost->parked) return_to(*innermost, time);
  } else if (classifier_.is_above_own_calls(sp)) {
    close_down_to(1, time, Ending::unwound);
  }
}

void StackTracker::lose_exits_up_to(uint64_t sp, uint64_t time) {
  mark_frames_in_gap();
  const std::span<const Frame> calls = open_calls();
  const auto outermost = std::ranges::find_if(calls, [sp](const Frame& frame) { return frame.sp <= sp; });
  close_down_to(1 + (outermost - calls.begin()), time, Ending::unknown);
  forget_fibers_in({0, sp});
}

void StackTracker::finish(uint64_t time) {
  mark_frames_in_gap();
  suspend_fiber(time);
  close_down_to(1, time, Ending::unwound);
}

void StackTracker::cut_off(uint64_t time) { close_down_to(1, time, Ending::still_running); }

void StackTracker::inherit(const ThreadStack* parent, uint64_t time) {
  has_new_stack_ = false;
  if (!parent) unseen_opening_ = Opening::inherited;
  if (!parent || stack_.frames.size() > 1) return;
  for (size_t i = 1; i < parent->frames.size() && parent->frames[i].edge < edges_.size(); i++)
    reopen(parent->frames[i], i == parent->fiber_start, time, Opening::inherited);
}

void StackTracker::begin_inside(std::span<const Frame> frames, uint64_t time) {
  unseen_opening_ = Opening::start_unknown;
  if (stack_.frames.size() > 1) return;
  for (const Frame& frame : frames)
    open(frame, &frame == frames.data() ? Start::new_segment : Start::same_segment, time,
         Opening::start_unknown);
}

void StackTracker::open(Frame frame, Start start, uint64_t time, Opening opening) {
  frame.starts_segment = start != Start::same_segment;
  if (frame.starts_segment) stack_.segments.push_back(stack_.frames.size());
  if (start == Start::new_fiber) {
    stack_.fiber_start = stack_.frames.size();
    fibers_.add_runner(*this);
    has_run_fiber_ = true;
  }
  stack_.frames.push_back(frame);
  sink_.enter(frame.function, time, opening);
}

void StackTracker::reopen(const Frame& frame, bool starts_fiber, uint64_t time, Opening opening) {
  const Start start = starts_fiber           ? Start::new_fiber
                      : frame.starts_segment ? Start::new_segment
                                             : Start::same_segment;
  open(frame, start, time, opening);
}

void StackTracker::close_down_to(size_t count, uint64_t time, Ending ending) {
  for (; stack_.frames.size() > count; stack_.frames.pop_back()) {
    const Frame& frame = stack_.frames.back();
    if (frame.starts_segment) stack_.segments.pop_back();
    const uint32_t flags = edges_[frame.edge].flags;
    // The exit hook of -finstrument-functions reports nothing while tracing is off.
    const bool exit_may_be_missed = frame.spans_gap && flags & abi::cyg_enter;
    const bool may_lack_stub = flags & abi::no_exit || frame.unhooked != Unhooked::never;
    if ((may_lack_stub && ending == Ending::unwound) ||
        (frame.unhooked == Unhooked::for_good && ending == Ending::still_running))
      sink_.leave(sink_.last_time(), Ending::unknown); // All that is known is that it lasted this long.
    else
      sink_.leave(time, ending == Ending::unwound && exit_may_be_missed ? Ending::unknown : ending);
  }
  if (stack_.fiber_start < count) return;
  stack_.fiber_start = 0;
  fibers_.remove_runner(*this);
}

void StackTracker::close_with_tail_callers(uint64_t time, Ending ending, const CapturedValues* result,
                                           const BeforeExit& before_exit) {
  for (uint32_t count = stack_.frames.back().tail_depth + 1; count > 0; count--) {
    if (before_exit) before_exit(stack_.frames.back());
    if (result) {
      Edge& edge = edges_[stack_.frames.back().edge];
      const UsualLayout layout = sink_.attach(edge.argument_program, time, *result);
      if (result->program == edge.result_program) edge.result_layout = layout;
    }
    close_down_to(stack_.frames.size() - 1, time, ending);
  }
}

void StackTracker::suspend_fiber(uint64_t time) {
  if (!stack_.fiber_start) return;
  fibers_.park(running_fiber(), gap_changes_seen_);
  close_down_to(stack_.fiber_start, time, Ending::suspended);
}

} // namespace tracer::recorder
