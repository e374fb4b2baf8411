#pragma once

#include "analysis/histogram.h"
#include "analysis/trace_view.h"

namespace tracer::analysis {

enum class Grouping : uint8_t { function, thread, module, file };

/// One time for each call.
struct Distribution {
  uint64_t sum = 0;
  uint64_t min = UINT64_MAX;
  uint64_t max = 0;
  Histogram histogram; ///< Empty unless percentiles were asked for, and then so is the next.
  double sum_of_squares = 0;

  void add(uint64_t time) {
    sum += time;
    if (time < min) [[unlikely]]
      min = time;
    if (time > max) [[unlikely]]
      max = time;
  }
  void add_to_spread(uint64_t time) {
    histogram.add(time);
    sum_of_squares += static_cast<double>(time) * static_cast<double>(time);
  }
};

/// The calls of the functions that share a name, a module or a source file, or those of a thread.
struct Row {
  uint64_t calls = 0;
  uint64_t samples = 0;      ///< The size of the distributions: see `Call::is_sample`.
  uint64_t total_time = 0;   ///< During which one of the calls was open, so recursion counts once.
  uint64_t self_time = 0;    ///< During which one was the innermost.
  uint64_t off_cpu_time = 0; ///< The part of `total_time` in schedule events.
  Distribution total;
  Distribution self;
  uint64_t periods = 0; ///< The size of the next, which is empty until `add_periods`.
  Distribution period;
  uint64_t polls = 0;     ///< Of futures, as are the next two.
  uint64_t busy_time = 0; ///< The part of `total_time` in polls.
  uint64_t busy_max = 0;
  std::optional<uint64_t> overhead; ///< The part of `total_time` that tracing added, if the trace says.

  std::string name;
  std::string source_line;        ///< Of a function, if source lines were asked for.
  trace::FunctionId function = 0; ///< The first that belongs to it, unless it is a thread.
  uint32_t tid = 0;               ///< Of a thread.
  uint64_t code_size = 0;
  bool is_event = false;
  bool is_await = false;
};

/// Reads the whole view. Rows without calls are left out.
std::vector<Row> gather_statistics(TraceView& view, Grouping grouping, bool with_percentiles);

} // namespace tracer::analysis
