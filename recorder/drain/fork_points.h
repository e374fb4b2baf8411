// The open calls of threads at the moment they forked, kept until the child shows up.
#pragma once

#include "recorder/modules/plan.h"
#include "recorder/stacks/thread_stack.h"

#include <algorithm>
#include <deque>

namespace tracer::recorder {

class ForkPoints {
public:
  void add(uint32_t token, ThreadStack stack, std::shared_ptr<TracedProcess> parent) {
    if (points_.size() == max_points) points_.pop_front();
    points_.push_back({token, std::move(stack), std::move(parent)});
  }

  std::optional<ThreadStack> take(uint32_t token) {
    const auto point = std::ranges::find(points_, token, &Point::token);
    if (point == points_.end()) return std::nullopt;
    ThreadStack stack = std::move(point->stack);
    points_.erase(point);
    return stack;
  }

private:
  /// A child that goes straight to exec never shows up.
  static constexpr size_t max_points = 512;

  struct Point {
    uint32_t token;
    ThreadStack stack;
    std::shared_ptr<TracedProcess> parent; ///< The child needs its edges, even if it has ended by then.
  };

  std::deque<Point> points_;
};

} // namespace tracer::recorder
