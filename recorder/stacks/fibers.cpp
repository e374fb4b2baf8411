#include "recorder/stacks/fibers.h"

namespace tracer::recorder {

void Fibers::park(std::span<const Frame> frames) {
  for (const Frame& frame : frames)
    if (const auto earlier = by_position_.find(frame.position); earlier != by_position_.end())
      take(earlier->second.fiber);
  while (!parked_.empty() && frame_count_ + frames.size() > max_parked_frames) take(parked_.begin());

  const auto fiber = parked_.insert(parked_.end(), Fiber{{frames.begin(), frames.end()}});
  for (size_t index = 0; index < frames.size(); index++)
    by_position_[frames[index].position] = {fiber, index};
  frame_count_ += frames.size();
}

std::vector<Frame> Fibers::take(Handle fiber) {
  std::vector<Frame> frames = std::move(fiber->frames);
  parked_.erase(fiber);
  for (const Frame& frame : frames) by_position_.erase(frame.position);
  frame_count_ -= frames.size();
  return frames;
}

void Fibers::forget_between(uint64_t lowest, uint64_t highest) {
  for (;;) {
    const auto near = by_position_.lower_bound(lowest);
    if (near == by_position_.end() || near->first > highest) return;
    take(near->second.fiber);
  }
}

std::optional<Fibers::Place> Fibers::at_or_above(uint64_t position) const {
  const auto found = by_position_.lower_bound(position);
  return found == by_position_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Fibers::Place> Fibers::at_or_below(uint64_t position) const {
  const auto after = by_position_.upper_bound(position);
  return after == by_position_.begin() ? std::nullopt : std::optional(std::prev(after)->second);
}

} // namespace tracer::recorder
