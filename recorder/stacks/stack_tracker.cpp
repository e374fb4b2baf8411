#include "recorder/stacks/stack_tracker.h"

#include <algorithm>

namespace tracer::recorder {
namespace {

using trace::Ending;
using trace::Opening;
using Goal = FrameSearch::Goal;

// Untraced code can call back into traced code, on the same stack or on a new one. These say how much stack
// it is believed to have used, before a sp counts as another stack's.
constexpr uint64_t usual_reach = 1 << 20;
/// Fibers' stacks are small, and lie side by side.
constexpr uint64_t parked_reach = 16 << 10;
/// For a caller that has been seen at the bottom of a stack.
constexpr uint64_t root_reach = 2 << 10;
constexpr uint64_t made_up_reach = 512;
// Every thread's own memory reaches this far below and above its TLS.
constexpr uint64_t smallest_stack = 12 << 10;
constexpr uint64_t control_block = 4 << 10;

bool is_made_up(const Edge& edge) { return edge.flags & abi::made_up_return && !(edge.flags & abi::no_exit); }

} // namespace

std::span<const Frame> StackTracker::run(size_t number) const {
  const size_t end = number + 1 < runs_.size() ? runs_[number + 1] : frames_.size();
  return std::span(frames_).subspan(runs_[number], end - runs_[number]);
}

/// A fiber that left another thread without a further event there is still among that thread's frames.
void StackTracker::call_back_migrated_fiber(uint64_t sp) {
  for (StackTracker* host : fibers_.hosts) {
    if (host == this || sp > host->frames_[host->fiber_start_].sp + made_up_reach) continue;
    if (sp + root_reach >= host->frames_.back().sp) return host->suspend_fiber(host->output_.last_time());
  }
}

std::optional<StackTracker::Found> StackTracker::find(const FrameSearch& search) {
  call_back_migrated_fiber(search.sp());
  std::optional<Found> best;
  const auto consider = [&](std::span<const Frame> frames, size_t first,
                            std::optional<Fibers::Handle> parked) {
    const auto match = search.in(frames);
    if (match && (!best || match->is_better_than(*best)))
      best = Found{{first + match->index, match->distance, match->is_certain}, parked};
  };
  for (size_t number = runs_.size(); number-- > 0;) consider(run(number), runs_[number], std::nullopt);
  // No other stack fits into so small a gap, so a parked frame there is left over from a dead fiber.
  if (best && best->is_certain && best->distance < made_up_reach) return best;
  for (const auto& place : {fibers_.at_or_above(search.sp()), fibers_.at_or_below(search.sp())})
    if (place) consider(place->fiber->frames, 0, place->fiber);
  return best;
}

bool StackTracker::is_innermost(const Found& found) const {
  return found.index + 1 == (found.parked ? (*found.parked)->frames.size() : frames_.size());
}

/// Whether a call from untraced code is on the stack of the frame that was found above it.
bool StackTracker::is_near_enough(const Found& found, const Edge& edge) const {
  if (found.is_certain) return true;
  const bool is_root = fibers_.roots.contains(edge.return_address);
  if (is_made_up(edge))
    return !is_root && !found.parked && is_innermost(found) && found.distance < made_up_reach;
  // Untraced code on a fiber makes the same library calls whether or not a traced call is open beneath it.
  if (is_root && edge.flags & library_call)
    return found.distance < parked_reach && (is_innermost(found) || !found.parked);
  if (found.parked) return !is_root && is_innermost(found) && found.distance < parked_reach;
  if (!is_root) return found.distance < usual_reach;
  const bool reuses_fibers_stack = fiber_start_ && found.index >= fiber_start_ &&
                                   edges_[frames_[fiber_start_].edge].return_address == edge.return_address;
  return !reuses_fibers_stack && found.distance < root_reach;
}

bool StackTracker::is_on_own_stack(uint64_t sp, uint64_t reach) const {
  const bool has_own_frames =
      !runs_.empty() && fiber_start_ != 1 && !(edges_[frames_[1].edge].flags & abi::called_by_kernel);
  return sp <= stack_top_ && sp + reach >= (has_own_frames ? run(0).back().sp : stack_top_);
}

/// Makes the caller the innermost frame, or says what kind of stack the call is the first on.
StackTracker::Start StackTracker::return_to_caller(uint32_t number, uint64_t sp, uint64_t time) {
  const Edge& edge = edges_[number];
  // If the caller's own call was missed, an outer call of the same function would be taken for it.
  const FrameSearch search(misses_calls_ ? Goal::nearest_above : Goal::caller, edges_, number, sp);
  if (const auto caller = find(search); caller && is_near_enough(*caller, edge)) {
    return_to(*caller, time);
    return Start::same_run;
  }
  if (edge.flags & abi::no_exit && !is_on_own_stack(sp, usual_reach)) return Start::new_run;

  const uint64_t reach = fibers_.roots.contains(edge.return_address) ? 2 * parked_reach : usual_reach;
  const bool is_own = !is_made_up(edge) && is_on_own_stack(sp, reach);
  const bool follows_own_frames = !runs_.empty() && fiber_start_ != 1;
  suspend_fiber(time);
  if (!is_own) {
    if (is_made_up(edge) || follows_own_frames || sp > stack_top_ || stack_top_ - sp > 8 * usual_reach)
      fibers_.roots.insert(edge.return_address);
    fibers_.forget_between(sp - made_up_reach, sp + made_up_reach);
    return Start::new_fiber;
  }
  const auto caller = runs_.empty() ? std::nullopt : search.in(run(0));
  close_down_to(caller ? caller->index + 2 : 1, time, Ending::unwound);
  return caller ? Start::same_run : Start::new_run;
}

bool StackTracker::return_to_tail_caller(uint32_t edge, uint64_t sp, uint64_t time) {
  const auto caller = find({Goal::tail_caller, edges_, edge, sp});
  if (!caller) return false;
  // A fiber that began in the same way is dead, and a new one has its stack.
  if (caller->parked && (*caller->parked)->frames.front().edge == edge) return false;
  const bool is_on_running_fiber = !caller->parked && is_on_fiber() && caller->index >= fiber_start_;
  if (is_on_running_fiber && frames_[fiber_start_].edge == edge) return false;
  return_to(*caller, time);
  if (frames_.back().tail_depth < max_tail_depth) return true;

  // Goes back to an earlier call of the same function, so that each call still sits under its real caller.
  const auto chain = frames_.end() - 1 - max_tail_depth;
  const auto earlier = std::ranges::find(chain, frames_.end() - 2, frames_.back().function, &Frame::function);
  close_down_to(earlier + 1 - frames_.begin(), time, Ending::returned);
  return true;
}

/// A handler that was jumped out of shows when another starts in the same place.
void StackTracker::drop_abandoned_handler(uint64_t sp, uint64_t time) {
  for (const size_t start : runs_) {
    const Frame& first = frames_[start];
    // With -finstrument-functions, a handler may give up its frame before it reports its exit.
    const uint32_t flags = edges_[first.edge].flags;
    if (flags & abi::called_by_kernel && sp - first.sp < (flags & abi::cyg_enter ? 1 : root_reach))
      return close_down_to(start, time, Ending::unwound);
  }
}

void StackTracker::return_to(const Found& found, uint64_t time) {
  size_t index = found.index;
  if (found.parked) {
    const std::vector<Frame> resumed = fibers_.take(*found.parked);
    suspend_fiber(time);
    index += frames_.size();
    for (const Frame& frame : resumed) reopen(frame, &frame == resumed.data(), time, Opening::resumed);
  } else if (index < fiber_start_) {
    suspend_fiber(time);
  }
  close_down_to(index + 1, time, Ending::unwound);
}

void StackTracker::enter(uint32_t number, uint64_t sp, uint64_t time, std::string_view arguments) {
  if (std::exchange(has_new_stack_, false))
    fibers_.forget_between(stack_top_ - smallest_stack, stack_top_ + control_block);
  Edge& edge = edges_[number];
  Frame frame{sp + edge.entry_offset, number, edge.function};
  Start start = Start::same_run;
  if (edge.flags & abi::tail_call && return_to_tail_caller(number, frame.sp, time)) {
    frame.tail_depth = frames_.back().tail_depth + 1;
  } else if (edge.flags & abi::called_by_kernel && !(edge.flags & inlined)) {
    drop_abandoned_handler(frame.sp, time);
    // The signal may be the first sign that a fiber runs again.
    const auto interrupted = find({Goal::nearest_above, edges_, 0, frame.sp});
    if (interrupted && interrupted->parked && interrupted->distance < parked_reach &&
        is_innermost(*interrupted))
      return_to(*interrupted, time);
    start = Start::new_run;
  } else {
    // A patched switch of stacks leaves its stub in the link register for a fiber's first function.
    if (edge.flags & abi::tail_call && !misses_calls_ && unseen_opening_ != Opening::inherited) {
      edge.flags |= abi::made_up_return;
      edge.caller = 0;
    }
    start = return_to_caller(number, frame.sp, time);
  }

  if (edge.flags & abi::no_exit) {
    output_.enter(edge.function, time);
    output_.attach(trace::format::arguments, time, arguments);
    return output_.leave(time, Ending::unknown);
  }
  const uint64_t gap = frames_.back().sp - frame.sp;
  if (start == Start::same_run && gap < Edge::never &&
      (frame.tail_depth > 0) == (edge.flags & abi::tail_call))
    edge.learn({frames_.back().function, static_cast<uint32_t>(gap)});
  open(frame, start, time, Opening::called);
  output_.attach(trace::format::arguments, time, arguments);
}

void StackTracker::leave(uint32_t number, uint64_t sp, uint64_t time, const ResultOf& result_of) {
  Edge& edge = edges_[number];
  if (const auto returning = find({Goal::returning_call, edges_, number, sp})) {
    return_to(*returning, time);
    edge.exit_offset = static_cast<int32_t>(sp - frames_.back().sp);
    return result_of ? close_with_results(time, result_of) : close_with_tail_callers(time, Ending::returned);
  }
  // Its entry came before a fork, or on a fiber that has been forgotten. Or it is `setjmp`, returning again.
  const bool is_cyg = edge.flags & (abi::cyg_leave | abi::cyg_leave_by_jump);
  if (!is_cyg && !(edge.flags & abi::called_by_kernel)) return_to_caller(number, sp, time);
  if (edge.flags & returns_twice || (is_cyg && misses_calls_)) return;
  output_.enter(edge.function, time, unseen_opening_);
  if (result_of) output_.attach(trace::format::result, time, result_of(edge.function));
  output_.leave(time);
}

bool StackTracker::catch_up(uint64_t sp, uint64_t time) {
  const auto innermost = find({Goal::nearest_above, edges_, 0, sp});
  if (!innermost || innermost->distance > (innermost->parked ? parked_reach : usual_reach)) return false;
  return_to(*innermost, time);
  return true;
}

void StackTracker::unwind(uint64_t sp, uint64_t time) {
  const bool is_same_pass = last_unwind_ == std::pair(sp, frames_.size());
  if (!is_same_pass && !catch_up(sp, time)) return;
  if (frames_.size() > 1) close_with_tail_callers(time, Ending::unwound);
  last_unwind_ = {sp, frames_.size()};
}

void StackTracker::finish(uint64_t time) {
  suspend_fiber(time);
  close_down_to(1, time, Ending::unwound);
}

void StackTracker::cut_off(uint64_t time) { close_down_to(1, time, Ending::still_running); }

void StackTracker::inherit(const Snapshot* parent, uint64_t time) {
  has_new_stack_ = false;
  if (!parent) unseen_opening_ = Opening::inherited;
  if (!parent || frames_.size() > 1) return;
  for (size_t i = 1; i < parent->frames.size() && parent->frames[i].edge < edges_.size(); i++)
    reopen(parent->frames[i], i == parent->fiber_start, time, Opening::inherited);
}

void StackTracker::open(Frame frame, Start start, uint64_t time, Opening opening) {
  frame.starts_run = start != Start::same_run;
  if (frame.starts_run) runs_.push_back(frames_.size());
  if (start == Start::new_fiber) {
    fiber_start_ = frames_.size();
    fibers_.hosts.insert(this);
    has_run_fiber_ = true;
  }
  frames_.push_back(frame);
  output_.enter(frame.function, time, opening);
}

void StackTracker::reopen(const Frame& frame, bool starts_fiber, uint64_t time, Opening opening) {
  const Start start = starts_fiber ? Start::new_fiber : frame.starts_run ? Start::new_run : Start::same_run;
  open(frame, start, time, opening);
}

void StackTracker::close_down_to(size_t count, uint64_t time, Ending ending) {
  for (; frames_.size() > count; frames_.pop_back()) {
    if (frames_.back().starts_run) runs_.pop_back();
    const bool exit_may_be_missed = misses_calls_ && edges_[frames_.back().edge].flags & abi::cyg_enter;
    output_.leave(time, ending == Ending::unwound && exit_may_be_missed ? Ending::unknown : ending);
  }
  if (fiber_start_ < count) return;
  fiber_start_ = 0;
  fibers_.hosts.erase(this);
}

void StackTracker::close_with_tail_callers(uint64_t time, Ending ending) {
  close_down_to(frames_.size() - 1 - frames_.back().tail_depth, time, ending);
}

void StackTracker::close_with_results(uint64_t time, const ResultOf& result_of) {
  for (uint32_t count = frames_.back().tail_depth + 1; count > 0; count--) {
    output_.attach(trace::format::result, time, result_of(frames_.back().function));
    close_down_to(frames_.size() - 1, time, Ending::returned);
  }
}

void StackTracker::suspend_fiber(uint64_t time) {
  if (!fiber_start_) return;
  fibers_.park(std::span(frames_).subspan(fiber_start_));
  close_down_to(fiber_start_, time, Ending::suspended);
}

} // namespace tracer::recorder
