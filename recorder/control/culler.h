// --cull: finds the functions that are both very frequent and very short.
#pragma once

#include "trace/select/selection.h"

namespace tracer::recorder {

class Culler {
public:
  explicit Culler(const select::Selection& selection) : selection_(selection) {}

  /// The limits follow the cost of tracing a call, which an emulator multiplies.
  void set_cost(const trace::CallCost& cost);

  void count(trace::FunctionId function, uint64_t start, uint64_t end) {
    if (function >= tallies_.size()) [[unlikely]]
      tallies_.resize(function + 1);
    Tally& tally = tallies_[function];
    if (tally.calls++ == 0) tally.first_start = start;
    tally.total_time += end - start;
    if (tally.calls == sample_size) [[unlikely]]
      judge(function, end);
  }

  bool is_condemned(trace::FunctionId function) const {
    return function < tallies_.size() && tallies_[function].is_condemned;
  }
  size_t condemned_count() const { return condemned_count_; }
  /// Returns true the first time.
  bool note_culled(trace::FunctionId function);
  size_t culled_count() const { return culled_count_; }

private:
  static constexpr uint32_t sample_size = 1000;

  struct Tally {
    uint64_t first_start = 0;
    uint64_t total_time = 0;
    uint32_t calls = 0;
    bool is_condemned = false;
    bool is_culled = false;
  };

  void judge(trace::FunctionId function, uint64_t now);

  const select::Selection& selection_;
  uint64_t short_time_ = 1000;
  std::vector<Tally> tallies_;
  size_t condemned_count_ = 0;
  size_t culled_count_ = 0;
};

} // namespace tracer::recorder
