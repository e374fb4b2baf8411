// The open calls of a process's fibers while they are switched out. Any of its threads may resume one.
#pragma once

#include "recorder/stacks/thread_stack.h"

#include <list>
#include <map>
#include <optional>
#include <unordered_set>

namespace tracer::recorder {

/// A thread that was last seen on a fiber. This is all that one thread's tracker may do to another's.
class FiberRunner {
public:
  /// Its open calls on that, outermost first.
  virtual std::span<const Frame> running_fiber() const = 0;
  virtual void park_fiber() = 0;

protected:
  ~FiberRunner() = default;
};

class Fibers {
public:
  struct Fiber {
    std::vector<Frame> frames; ///< Outermost first.
    uint64_t gap_changes = 0;  ///< `TracingGaps::changes` when it was parked.
  };
  using Handle = std::list<Fiber>::iterator;
  struct Place {
    Handle fiber;
    size_t index;
  };

  /// Forgets the fibers that had a frame at the same sp, and the oldest if there are too many.
  void park(std::span<const Frame> frames, uint64_t gap_changes);
  std::vector<Frame> take(Handle fiber);
  /// For when a new fiber or thread has that memory as its stack.
  void forget_between(uint64_t lowest, uint64_t highest);

  /// The innermost frame at the lowest sp from `sp` on.
  std::optional<Place> at_or_above(uint64_t sp) const;
  /// The same for the highest sp up to `sp`.
  std::optional<Place> at_or_below(uint64_t sp) const;

  /// An entry point is a return address that has been seen at the bottom of a fiber's stack.
  void add_entry_point(uint32_t return_address) { entry_points_.insert(return_address); }
  bool is_entry_point(uint32_t return_address) const { return entry_points_.contains(return_address); }

  /// Whether there is no sign that the process has any.
  bool are_absent() const { return parked_.empty() && entry_points_.empty() && runners_.empty(); }

  void add_runner(FiberRunner& runner) { runners_.insert(&runner); }
  void remove_runner(FiberRunner& runner) { runners_.erase(&runner); }
  const std::unordered_set<FiberRunner*>& runners() const { return runners_; }

private:
  /// Abandoned fibers are never resumed, so they would pile up.
  static constexpr size_t max_parked_frames = 1 << 18;

  std::list<Fiber> parked_; ///< Oldest first.
  std::map<uint64_t, Place> by_sp_;
  size_t frame_count_ = 0;
  std::unordered_set<uint32_t> entry_points_;
  std::unordered_set<FiberRunner*> runners_;
};

} // namespace tracer::recorder
