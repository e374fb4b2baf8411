// The open calls of a process's fibers while they are switched out. Any of its threads may resume one.
#pragma once

#include "recorder/stacks/edge.h"

#include <list>
#include <map>
#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

namespace tracer::recorder {

class StackTracker;

/// An open call.
struct Frame {
  /// The stack pointer that it returns with. A callee's is lower, and a tail callee's the same.
  uint64_t sp = 0;
  uint32_t edge = 0;
  trace::FunctionId function = Edge::never - 1;
  uint32_t tail_depth = 0; ///< How many frames beneath return with this one.
  /// It is on another stack than the frame beneath, or may be: so its sp says nothing about that one.
  bool starts_run = false;
};

class Fibers {
public:
  struct Fiber {
    std::vector<Frame> frames; ///< Outermost first.
  };
  using Handle = std::list<Fiber>::iterator;
  struct Place {
    Handle fiber;
    size_t index;
  };

  /// Forgets the fibers that held the same positions, and the oldest if there are too many.
  void park(std::span<const Frame> frames);
  std::vector<Frame> take(Handle fiber);
  /// For when a new fiber or thread has that memory as its stack.
  void forget_between(uint64_t lowest, uint64_t highest);

  /// The innermost frame at the lowest sp from `sp` on.
  std::optional<Place> at_or_above(uint64_t sp) const;
  /// The same for the highest sp up to `sp`.
  std::optional<Place> at_or_below(uint64_t sp) const;

  /// Return addresses that have been seen at the bottom of another stack.
  std::unordered_set<uint32_t> roots;
  /// The threads that were last seen on a fiber.
  std::unordered_set<StackTracker*> hosts;
  /// How many of the threads that have ended ever ran one.
  uint64_t ended_hosts = 0;

private:
  /// Abandoned fibers are never resumed, so they would pile up.
  static constexpr size_t max_parked_frames = 1 << 18;

  std::list<Fiber> parked_; ///< Oldest first.
  std::map<uint64_t, Place> by_sp_;
  size_t frame_count_ = 0;
};

} // namespace tracer::recorder
