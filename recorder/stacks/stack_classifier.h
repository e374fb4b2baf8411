// Decides which stack an event is on, where the code doesn't prove it. docs/stack-inference.md has examples.
//
// The runtime reports only an sp. Where a traced function calls a traced function, the edge names the caller
// and nothing is guessed. But untraced code may call back on the same stack or on a new one, and then the
// distance to the nearest open call is the only evidence. Every such guess is made here.
#pragma once

#include "recorder/stacks/frame_search.h"

namespace tracer::recorder {

/// The open call that a search has found, in a thread's stack or in a parked fiber.
struct FoundFrame : Match {
  std::optional<Fibers::Handle> parked; ///< If set, `index` is within that fiber.
};

struct SpRange {
  uint64_t lowest;
  uint64_t highest;
};

/// It changes nothing.
class StackClassifier {
public:
  /// Where a call is that has no caller among the open calls.
  enum class Stack : uint8_t {
    own,            ///< The thread's own.
    unknown,        ///< Another, but the call has no exit and so opens nothing there.
    probable_fiber, ///< Another, or the thread's own after much untraced code.
    fiber,          ///< Surely another, so the call's return address is where fibers start.
  };

  StackClassifier(const ThreadStack& stack, const std::vector<Edge>& edges, const Fibers& fibers)
      : stack_(stack), edges_(edges), fibers_(fibers) {}

  /// Whether a call by `edge` is on the stack of the frame that was found above it.
  bool is_called_from(const FoundFrame& found, const Edge& edge) const;
  Stack stack_of_first_call(const Edge& edge, uint64_t sp) const;
  /// What those two come to where nothing hints at a fiber.
  static bool is_plain_callee(const Match& caller);
  bool is_near_top(uint64_t sp) const;

  /// Whether the thread is running beneath that frame, for an event that is no call.
  static bool is_running_under(const FoundFrame& found);
  bool is_innermost(const FoundFrame& found) const;
  /// Whether a handler that starts at `sp` has taken the stack of this first frame of a segment.
  bool replaces_handler(const Frame& first, uint64_t sp) const;
  /// Whether a call by `edge` that matches a frame of the segment at `first` is there, however well an outer
  /// one matches. In a handler its caller may be a dropped call, of a function that is also open outside.
  bool stays_in_handler(size_t first, const Edge& edge) const;
  /// Whether the thread's outermost call, or with none its top, lies between `sp` and a frame. That is then
  /// on another stack.
  bool is_beyond_own_calls(const Frame& frame, uint64_t sp) const;
  /// Whether no parked fiber can be a better match than this frame of the thread's.
  static bool rules_out_fibers(const Match& match);
  /// Whether `sp` is surely on the stack of a fiber with these open calls.
  static bool is_within(std::span<const Frame> fiber, uint64_t sp);
  /// Whether an event is on the fiber that another thread was last seen on, which has its best match.
  bool shows_migration(const Match& match, const Edge& edge, bool has_seen_every_call) const;

  /// Memory that is surely the thread's own, or that of a fiber whose first call is at `sp`.
  SpRange own_memory() const;
  static SpRange memory_of_new_fiber(uint64_t sp);
  /// Whether a jump to `sp` leaves all of the thread's calls.
  bool is_above_own_calls(uint64_t sp) const;
  /// Whether this call shows that `pthread_exit` or a cancellation has ended the outermost one. Their
  /// unwinding stops just short of reporting that.
  bool follows_thread_function(const Edge& edge, uint64_t sp) const;

private:
  bool has_own_frames() const { return !stack_.segments.empty() && stack_.fiber_start != 1; }
  bool is_on_own_stack(uint64_t sp, uint64_t untraced_use) const;

  const ThreadStack& stack_;
  const std::vector<Edge>& edges_;
  const Fibers& fibers_;
};

} // namespace tracer::recorder
