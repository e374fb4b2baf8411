#include "recorder/stacks/fibers.h"

namespace tracer::recorder {

void Fibers::park(std::span<const Frame> frames, uint64_t gap_changes) {
  for (const Frame& frame : frames)
    if (const auto earlier = by_sp_.find(frame.sp); earlier != by_sp_.end()) take(earlier->second.fiber);
  while (!parked_.empty() && frame_count_ + frames.size() > max_parked_frames) take(parked_.begin());

  const auto fiber = parked_.insert(parked_.end(), Fiber{{frames.begin(), frames.end()}, gap_changes});
  for (size_t index = 0; index < frames.size(); index++) by_sp_[frames[index].sp] = {fiber, index};
  frame_count_ += frames.size();
}

std::vector<Frame> Fibers::take(Handle fiber) {
  std::vector<Frame> frames = std::move(fiber->frames);
  parked_.erase(fiber);
  for (const Frame& frame : frames) by_sp_.erase(frame.sp);
  frame_count_ -= frames.size();
  return frames;
}

void Fibers::forget_between(uint64_t lowest, uint64_t highest) {
  for (;;) {
    const auto near = by_sp_.lower_bound(lowest);
    if (near == by_sp_.end() || near->first > highest) return;
    take(near->second.fiber);
  }
}

std::optional<Fibers::Place> Fibers::at_or_above(uint64_t sp) const {
  const auto found = by_sp_.lower_bound(sp);
  return found == by_sp_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Fibers::Place> Fibers::at_or_below(uint64_t sp) const {
  const auto after = by_sp_.upper_bound(sp);
  return after == by_sp_.begin() ? std::nullopt : std::optional(std::prev(after)->second);
}

} // namespace tracer::recorder
