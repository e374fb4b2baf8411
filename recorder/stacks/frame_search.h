// Finds the open call that an event belongs to, among frames that are on one stack.
#pragma once

#include "recorder/stacks/fibers.h"

namespace tracer::recorder {

struct Match {
  size_t index = 0;
  uint64_t distance = 0;   ///< Between the frame's sp and the event's.
  bool is_certain = false; ///< The function is right as well as the sp.

  bool is_better_than(const Match& other) const {
    return is_certain != other.is_certain ? is_certain : distance < other.distance;
  }
};

/// Each search starts at the innermost frame, and passes only those that the event would show to be gone.
class FrameSearch {
public:
  enum class Goal : uint8_t { caller, nearest_above, tail_caller, returning_call };

  FrameSearch(Goal goal, const std::vector<Edge>& edges, uint32_t edge, uint64_t sp)
      : goal_(goal), edges_(edges), edge_number_(edge), edge_(edges[edge]), sp_(sp) {}

  Goal goal() const { return goal_; }
  uint64_t sp() const { return sp_; }
  const Edge& edge() const { return edge_; }

  /// `frames` is not empty, and has the outermost first.
  std::optional<Match> in(std::span<const Frame> frames) const;

private:
  std::optional<Match> caller(std::span<const Frame> frames) const;
  std::optional<Match> tail_caller(std::span<const Frame> frames) const;
  std::optional<Match> returning_call(std::span<const Frame> frames) const;

  Goal goal_;
  const std::vector<Edge>& edges_;
  uint32_t edge_number_;
  const Edge& edge_;
  uint64_t sp_;
};

} // namespace tracer::recorder
