#include "recorder/stacks/stack_classifier.h"

namespace tracer::recorder {
namespace {

// The first four say how much stack untraced code is believed to have used between two traced calls. With
// too little, a callback passes for a new fiber. With too much, a new fiber passes for a callback.

/// With no sign of fibers, a callback is far likelier. This allows for large local buffers, and is still well
/// under the 8 MB that lie between two threads' stacks by default.
constexpr uint64_t callback_use = 1 << 20;
/// Beneath a parked fiber. Fibers' stacks lie side by side, and are seldom smaller than this, which is
/// PTHREAD_STACK_MIN on x86-64.
constexpr uint64_t fiber_use = 16 << 10;
/// For code that has started a fiber before, and so has probably done it again. This leaves room for a few
/// ordinary frames, and is MINSIGSTKSZ, the least that is ever offered as a stack.
constexpr uint64_t entry_point_use = 2 << 10;
/// A few saved registers, as a trampoline pushes. No stack fits into so small a space.
constexpr uint64_t trampoline_use = 512;

/// The frame of glibc's loop over thread_local destructors, which has up to 48 bytes. When `exit` calls it,
/// at least 80 lie between a destructor and the outermost call.
constexpr uint64_t destructor_loop_use = 64;

/// The default limit on a thread's stack. An sp further than this from the top is on another.
constexpr uint64_t default_stack_size = 8 << 20;
// `ThreadStack::top` is near a thread's TLS. The smallest stack that a thread can have, 16 KB, leaves this
// much below it, and the C library's control block takes the rest above.
constexpr uint64_t smallest_thread_stack = 12 << 10;
constexpr uint64_t thread_control_block = 4 << 10;

/// No call instruction led here, as when makecontext has written the return address.
bool has_made_up_return(const Edge& edge) {
  return edge.flags & abi::made_up_return && !(edge.flags & abi::no_exit);
}

} // namespace

bool StackClassifier::is_innermost(const FoundFrame& found) const {
  return found.index + 1 == (found.parked ? (*found.parked)->frames : stack_.frames).size();
}

bool StackClassifier::is_called_from(const FoundFrame& found, const Edge& edge) const {
  if (found.is_certain) return true;
  const bool is_entry_point = fibers_.is_entry_point(edge.return_address);
  if (has_made_up_return(edge))
    return !is_entry_point && !found.parked && is_innermost(found) && found.distance < trampoline_use;
  // Untraced code on a fiber makes the same library calls whether or not a traced call is open beneath it.
  if (is_entry_point && edge.flags & library_call)
    return found.distance < fiber_use && (is_innermost(found) || !found.parked);
  if (found.parked) return !is_entry_point && is_innermost(found) && found.distance < fiber_use;
  if (!is_entry_point) return is_plain_callee(found);

  // The running fiber began at the same place, so this is a new one that has been given its stack.
  const size_t start = stack_.fiber_start;
  const bool reuses_stack = start && found.index >= start &&
                            edges_[stack_.frames[start].edge].return_address == edge.return_address;
  return !reuses_stack && found.distance < entry_point_use;
}

bool StackClassifier::is_plain_callee(const Match& caller) {
  return caller.is_certain || caller.distance < callback_use;
}

bool StackClassifier::is_near_top(uint64_t sp) const { return stack_.top - sp <= callback_use; }

bool StackClassifier::is_on_own_stack(uint64_t sp, uint64_t untraced_use) const {
  // A handler that came before any call may be on an alternate stack.
  const bool knows_depth = has_own_frames() && !(edges_[stack_.frames[1].edge].flags & abi::called_by_kernel);
  return sp <= stack_.top && sp + untraced_use >= (knows_depth ? stack_.segment(0).back().sp : stack_.top);
}

StackClassifier::Stack StackClassifier::stack_of_first_call(const Edge& edge, uint64_t sp) const {
  if (edge.flags & abi::no_exit && !is_on_own_stack(sp, callback_use)) return Stack::unknown;
  if (has_made_up_return(edge)) return Stack::fiber;
  // Code that starts fibers may also call the function directly, from a scheduler's larger frames.
  const uint64_t untraced_use = fibers_.is_entry_point(edge.return_address) ? 2 * fiber_use : callback_use;
  if (is_on_own_stack(sp, untraced_use)) return Stack::own;
  const bool is_sure = has_own_frames() || sp > stack_.top || stack_.top - sp > default_stack_size;
  return is_sure ? Stack::fiber : Stack::probable_fiber;
}

bool StackClassifier::is_running_under(const FoundFrame& found) {
  return found.distance <= (found.parked ? fiber_use : callback_use);
}

bool StackClassifier::is_above_own_calls(uint64_t sp) const {
  return !stack_.fiber_start && has_own_frames() && sp <= stack_.top &&
         sp - stack_.frames[1].sp < callback_use;
}

bool StackClassifier::follows_thread_function(const Edge& edge, uint64_t sp) const {
  return edge.flags & destroys_thread_local && has_own_frames() &&
         stack_.frames[1].sp - sp < destructor_loop_use;
}

bool StackClassifier::replaces_handler(const Frame& first, uint64_t sp) const {
  // With -finstrument-functions, a handler may give up its frame before it reports its exit.
  const uint32_t flags = edges_[first.edge].flags;
  return flags & abi::called_by_kernel && sp - first.sp < (flags & abi::cyg_enter ? 1 : entry_point_use);
}

bool StackClassifier::stays_in_handler(size_t first, const Edge& edge) const {
  const Frame& handler = stack_.frames[first];
  return edge.flags & may_be_dropped && edges_[handler.edge].flags & abi::called_by_kernel &&
         stack_.frames[first - 1].sp > handler.sp;
}

bool StackClassifier::is_beyond_own_calls(const Frame& frame, uint64_t sp) const {
  if (!has_own_frames()) return stack_.top - sp < smallest_thread_stack && stack_.top < frame.sp;
  return sp < stack_.frames[1].sp && stack_.frames[1].sp + trampoline_use < frame.sp;
}

bool StackClassifier::rules_out_fibers(const Match& match) {
  return match.is_certain && match.distance < trampoline_use;
}

bool StackClassifier::is_within(std::span<const Frame> fiber, uint64_t sp) {
  return sp <= fiber.front().sp + trampoline_use && sp + entry_point_use >= fiber.back().sp;
}

bool StackClassifier::shows_migration(const Match& match, const Edge& edge, bool has_seen_every_call) const {
  // Otherwise the real caller may be an unseen call of the same function, on the next stack down.
  if (match.is_certain && has_seen_every_call) return match.distance < callback_use;
  return match.distance < fiber_use && !has_made_up_return(edge) &&
         !fibers_.is_entry_point(edge.return_address);
}

SpRange StackClassifier::own_memory() const {
  return {stack_.top - smallest_thread_stack, stack_.top + thread_control_block};
}

SpRange StackClassifier::memory_of_new_fiber(uint64_t sp) {
  return {sp - trampoline_use, sp + trampoline_use};
}

} // namespace tracer::recorder
