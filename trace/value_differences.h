// Values mostly differ little from those of the function's previous call, and the differences compress far
// better and sooner. docs/trace-format.md has the rule.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

namespace tracer::trace {

/// For one chunk at a time. It must be told of each attachment of values, in order, by its place in `extras`.
class ValueDifferences {
public:
  void note(const std::string& extras, size_t offset, size_t size) {
    if (const uint32_t earlier = exchange(extras, offset, size))
      pairs_.push_back({{static_cast<uint32_t>(offset), static_cast<uint32_t>(size)}, earlier});
  }

  /// Turns those that were noted into differences, and forgets them.
  void subtract_all(std::string& extras) {
    // The latest first, while the earlier ones are still whole.
    for (auto pair = pairs_.rbegin(); pair != pairs_.rend(); ++pair)
      combine(&extras[pair->later.offset], &extras[pair->earlier], pair->later.size, std::minus());
    pairs_.clear();
    latest_.clear();
  }

  /// Makes one whole again.
  void restore(std::string& extras, size_t offset, size_t size) {
    if (const uint32_t earlier = exchange(extras, offset, size))
      combine(&extras[offset], &extras[earlier], size, std::plus());
  }

private:
  struct Place {
    uint32_t offset = 0;
    uint32_t size = 0;
  };
  struct Pair {
    Place later;
    uint32_t earlier;
  };

  /// Returns the offset of the one to count from, or zero.
  uint32_t exchange(const std::string& extras, size_t offset, size_t size) {
    if (size == 0) return 0;
    if (latest_.empty()) latest_.resize(256);
    Place& latest = latest_[static_cast<uint8_t>(extras[offset])];
    const uint32_t earlier = latest.size == size ? latest.offset : 0;
    latest = {static_cast<uint32_t>(offset), static_cast<uint32_t>(size)};
    return earlier;
  }

  template <typename Operation>
  static void combine(char* later, const char* earlier, size_t size, Operation operation) {
    size_t at = 1;
    for (uint64_t word = 0, other = 0; at + sizeof word <= size; at += sizeof word) {
      std::memcpy(&word, later + at, sizeof word);
      std::memcpy(&other, earlier + at, sizeof word);
      word = operation(word, other);
      std::memcpy(later + at, &word, sizeof word);
    }
    for (; at < size; ++at) later[at] = static_cast<char>(operation(later[at], earlier[at]));
  }

  std::vector<Place> latest_; ///< By their first byte, which is of their layout's id.
  std::vector<Pair> pairs_;
};

} // namespace tracer::trace
