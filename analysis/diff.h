#pragma once

#include "analysis/metrics.h"

namespace tracer::analysis {

/// One metric in two traces. A value that is missing counts as zero.
struct Change {
  std::optional<uint64_t> base;
  std::optional<uint64_t> other;

  bool is_growth() const { return other.value_or(0) > base.value_or(0); }
  /// Without its sign.
  uint64_t amount() const;
  /// With its sign. Infinite for growth from zero.
  double percent() const;
};

/// The rows of one name in two traces. One of them may be null.
struct RowPair {
  const Row* base;
  const Row* other;

  const Row& either() const { return base ? *base : *other; }
  Change change(const Metric& metric) const;
};

struct DiffOrder {
  enum class Column : uint8_t { base, other, change };

  Column column = Column::change;
  bool absolute = true; ///< Large falls come first, together with large rises.
  bool percent = false;
};

/// Growth is a regression if it is beyond both limits.
struct Tolerance {
  double percent = 0;
  uint64_t amount = 0;

  bool is_exceeded_by(const Change& change) const;
};

/// Pairs the rows by name, and sorts the pairs, which point into the arguments.
std::vector<RowPair> pair_rows(const std::vector<Row>& base, const std::vector<Row>& other,
                               const SortKeys& keys, const DiffOrder& order);

} // namespace tracer::analysis
