// --cull: finds the functions that are both very frequent and very short.
#pragma once

#include "recorder/stacks/edge.h"
#include "trace/select/selection.h"
#include "trace/writer.h"

namespace tracer::recorder {

/// Selects the functions, for the whole recording.
class CullPolicy {
public:
  CullPolicy(const select::Selection& selection, trace::Writer& writer)
      : selection_(selection), writer_(writer) {}

  /// The limits follow the cost of tracing a call, which an emulator multiplies.
  void set_cost(const trace::CallCost& cost);

  void count(trace::FunctionId function, uint64_t start, uint64_t end) {
    if (function >= samples_.size()) [[unlikely]]
      samples_.resize(function + 1);
    Sample& sample = samples_[function];
    if (sample.calls++ == 0) sample.first_start = start;
    sample.total_time += end - start;
    if (sample.calls == sample_size) [[unlikely]]
      evaluate(function, end);
  }

  void select(trace::FunctionId function);
  bool is_selected(trace::FunctionId function) const {
    return function < samples_.size() && samples_[function].is_selected;
  }

  /// What one process had when `has_new_work` was last asked.
  struct Seen {
    size_t functions = 0;
    size_t edges = 0;
  };
  /// Whether it may have more hooks to lose than then.
  bool has_new_work(Seen& seen, std::span<const Edge> edges) const;

  /// A selected function has lost a hook. The trace is told the first time.
  void note_culled(trace::FunctionId function, uint64_t time);
  size_t culled_count() const { return culled_count_; }

private:
  static constexpr uint32_t sample_size = 1000;

  struct Sample {
    uint64_t first_start = 0;
    uint64_t total_time = 0;
    uint32_t calls = 0;
    bool is_selected = false;
    bool is_culled = false;
  };

  void evaluate(trace::FunctionId function, uint64_t now);

  const select::Selection& selection_;
  trace::Writer& writer_;
  uint64_t short_time_ = 1000;
  std::vector<Sample> samples_; ///< By function.
  size_t selected_count_ = 0;
  size_t culled_count_ = 0;
};

} // namespace tracer::recorder
