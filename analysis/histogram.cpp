#include "analysis/histogram.h"

#include <algorithm>
#include <numeric>

namespace tracer::analysis {

uint64_t Histogram::percentile(unsigned percent) const {
  const uint64_t rank = (std::accumulate(counts_.begin(), counts_.end(), uint64_t{0}) * percent + 99) / 100;
  uint64_t seen = 0;
  for (size_t i = 0; i < counts_.size(); ++i)
    if ((seen += counts_[i]) >= rank) return middle_of(first_bucket_ + i);
  return 0;
}

uint64_t Histogram::middle_of(size_t bucket) {
  const size_t shift = std::max<size_t>(bucket >> fraction_bits, 1) - 1;
  const uint64_t lowest = uint64_t{bucket - (shift << fraction_bits)} << shift;
  return lowest + (uint64_t{1} << shift) / 2;
}

void Histogram::cover(size_t bucket) {
  if (counts_.empty()) first_bucket_ = bucket;
  if (bucket < first_bucket_) {
    counts_.insert(counts_.begin(), first_bucket_ - bucket, 0);
    first_bucket_ = bucket;
  } else {
    counts_.resize(bucket - first_bucket_ + 1);
  }
}

} // namespace tracer::analysis
