// The work behind `replay --fold`.
#pragma once

#include "analysis/calls.h"

namespace tracer::analysis {

/// A visitor for one thread that merges each run of identical calls: those of the same name, which end in
/// the same way and whose callees are identical in turn. It holds back a bounded number of steps, so calls
/// with very large subtrees stay apart.
class RepeatMerger {
public:
  /// An entry or an exit. The duration at an exit is the sum for all the calls that it stands for.
  struct Step {
    Call call;
    uint64_t repeats;
    bool is_entry;
  };
  using Consumer = std::function<void(const Step&)>;

  RepeatMerger(const Functions& functions, Consumer consumer);

  void enter(const Call& call);
  void leave(const Call& call);
  /// Passes on what is held back. Call it after each thread.
  void flush();

private:
  static constexpr uint64_t none = UINT64_MAX;

  /// Positions count steps from the thread's first.
  struct Level {
    uint64_t previous_call = none;
    uint64_t open_call = none;
  };

  uint64_t next_position() const { return passed_ + steps_.size(); }
  void hold(const Step& step);
  bool merge(size_t previous, size_t latest);
  void pass_on(size_t count);

  const Functions& functions_;
  Consumer consumer_;
  std::vector<Step> steps_;
  uint64_t passed_ = 0;
  std::vector<Level> levels_ = {{}};
};

} // namespace tracer::analysis
