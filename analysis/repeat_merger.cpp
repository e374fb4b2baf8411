#include "analysis/repeat_merger.h"

namespace tracer::analysis {
namespace {

constexpr size_t most_held_steps = 128 << 10;

} // namespace

RepeatMerger::RepeatMerger(const Functions& functions, Consumer consumer)
    : functions_(functions), consumer_(std::move(consumer)) {}

void RepeatMerger::enter(const Call& call) {
  levels_.back().open_call = next_position();
  levels_.emplace_back();
  hold({call, 1, true});
}

void RepeatMerger::leave(const Call& call) {
  levels_.pop_back();
  hold({call, 1, false});
  Level& level = levels_.back();
  const bool previous_is_held = level.previous_call != none && level.previous_call >= passed_;
  if (!previous_is_held || !merge(static_cast<size_t>(level.previous_call - passed_),
                                  static_cast<size_t>(level.open_call - passed_)))
    level.previous_call = level.open_call;
}

void RepeatMerger::flush() { pass_on(steps_.size()); }

void RepeatMerger::hold(const Step& step) {
  if (steps_.size() == most_held_steps) pass_on(most_held_steps / 2);
  steps_.push_back(step);
}

/// The arguments are where two neighbouring calls start in `steps_`. The second reaches to its end.
bool RepeatMerger::merge(size_t previous, size_t latest) {
  const size_t length = latest - previous;
  if (steps_.size() - latest != length) return false;
  for (size_t i = 0; i < length; ++i) {
    const Step& a = steps_[previous + i];
    const Step& b = steps_[latest + i];
    const bool same_name = a.call.function == b.call.function ||
                           functions_.name(a.call.function) == functions_.name(b.call.function);
    if (!same_name || a.is_entry != b.is_entry || a.call.opening != b.call.opening ||
        a.call.ending != b.call.ending || (i > 0 && a.repeats != b.repeats))
      return false;
  }
  for (size_t i = 0; i < length; ++i) {
    Step& kept = steps_[previous + i];
    if (kept.is_entry) continue;
    const Call& merged = steps_[latest + i].call;
    kept.call.start = merged.start - kept.call.duration();
    kept.call.end = merged.end;
  }
  ++steps_[previous].repeats;
  steps_.resize(latest);
  return true;
}

void RepeatMerger::pass_on(size_t count) {
  for (size_t i = 0; i < count; ++i) consumer_(steps_[i]);
  steps_.erase(steps_.begin(), steps_.begin() + static_cast<std::ptrdiff_t>(count));
  passed_ += count;
}

} // namespace tracer::analysis
