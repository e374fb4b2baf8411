// Works out what tracing adds to a call, from the runtime's calls of an empty function.
#pragma once

#include "abi/values.h"
#include "trace/model.h"

#include <array>
#include <optional>

namespace tracer::recorder {

/// What one series of the runtime's calls has cost.
struct CostSample {
  std::optional<abi::ValueProbe> values; ///< Nothing for plain calls.
  uint32_t inside_ps;
  uint32_t outside_ps;
};

/// For one thread.
class CostMeter {
public:
  /// Takes an event with `size` bytes of values, if it has any. Answers at the end of each series.
  std::optional<CostSample> take(bool is_entry, std::optional<size_t> size, uint64_t time);

private:
  struct Series {
    std::vector<uint64_t> inside;
    std::vector<uint64_t> outside;
  };

  uint64_t last_time_ = 0;
  std::optional<abi::ValueProbe> values_;                 ///< Of the latest entry.
  std::array<Series, abi::value_probe_count + 1> series_; ///< The last is of plain calls.
};

class MeanCost {
public:
  /// Returns whether it is the first of its kind.
  bool add(const CostSample& sample);
  /// Nothing until plain calls have been measured.
  std::optional<trace::CallCost> get() const;

private:
  struct Sum {
    int64_t count = 0;
    int64_t inside_ps = 0;
    int64_t outside_ps = 0;

    int64_t inside() const { return inside_ps / count; }
    int64_t outside() const { return outside_ps / count; }
    int64_t total() const { return inside() + outside(); }
  };

  std::array<Sum, abi::value_probe_count + 1> sums_; ///< As in `CostMeter`.
};

} // namespace tracer::recorder
