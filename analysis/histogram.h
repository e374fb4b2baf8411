#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace tracer::analysis {

/// Counts values in 32 buckets for each power of two, so its memory follows their range, not their number.
class Histogram {
public:
  void add(uint64_t value) {
    const size_t bucket = bucket_of(value);
    if (bucket - first_bucket_ >= counts_.size()) [[unlikely]]
      cover(bucket);
    ++counts_[bucket - first_bucket_];
  }

  /// The least value that `percent` of them don't exceed, within 1/64 of it. Zero if there are none.
  uint64_t percentile(unsigned percent) const;

  /// Calls `visit(value, count)` for each bucket that isn't empty, the least first.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (size_t i = 0; i < counts_.size(); ++i)
      if (counts_[i] > 0) visit(middle_of(first_bucket_ + i), counts_[i]);
  }

private:
  static constexpr int fraction_bits = 5;

  static size_t bucket_of(uint64_t value) {
    const auto shift = static_cast<size_t>(std::bit_width(value >> (fraction_bits + 1)));
    return (shift << fraction_bits) + static_cast<size_t>(value >> shift);
  }
  static uint64_t middle_of(size_t bucket);
  void cover(size_t bucket);

  std::vector<uint64_t> counts_;
  size_t first_bucket_ = 0;
};

} // namespace tracer::analysis
