// A call's first values are mostly numbers that differ little from those of the function's previous call, and
// the differences compress far better and sooner. The objects and strings behind them come back as they were,
// and compress best whole. docs/trace-format.md has the rule.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace tracer::trace {

/// For one chunk at a time. It must be given each attachment of values, in order.
class ValueDifferences {
  using Words = std::array<uint64_t, 2>;

public:
  static constexpr size_t most_bytes = 1 + sizeof(Words);

  /// Writes the difference of up to `most_bytes` of them to `out`. Both must have room for that many.
  [[gnu::always_inline]] void subtract(std::string_view bytes, char* out) {
    if (bytes.empty()) return;
    Words whole;
    std::memcpy(whole.data(), bytes.data() + 1, sizeof whole);
    whole = cut(whole, std::min(bytes.size(), most_bytes));
    const Words earlier = std::exchange(latest_with(*out = bytes.front()), whole);
    for (size_t i = 0; i < whole.size(); i++) {
      const uint64_t difference = whole[i] - earlier[i];
      std::memcpy(out + 1 + i * sizeof difference, &difference, sizeof difference);
    }
  }

  /// Makes one whole again.
  void restore(std::span<char> bytes) {
    if (bytes.empty()) return;
    const size_t size = std::min(bytes.size(), most_bytes);
    Words words = {};
    Words& earlier = latest_with(bytes.front());
    std::memcpy(words.data(), bytes.data() + 1, size - 1);
    for (size_t i = 0; i < words.size(); i++) words[i] += earlier[i];
    std::memcpy(bytes.data() + 1, words.data(), size - 1);
    earlier = cut(words, size);
  }

  /// For the next chunk.
  void clear() { latest_.clear(); }

private:
  /// Leaves what an attachment of this size has behind its first byte.
  static Words cut(Words words, size_t size) {
    static constexpr uint64_t ones_then_zeros[] = {UINT64_MAX, UINT64_MAX, 0, 0};
    Words mask;
    std::memcpy(mask.data(), reinterpret_cast<const char*>(ones_then_zeros) + most_bytes - size, sizeof mask);
    return {words[0] & mask[0], words[1] & mask[1]};
  }

  Words& latest_with(char first_byte) {
    if (latest_.empty()) [[unlikely]]
      start_from_zero();
    return latest_[static_cast<uint8_t>(first_byte)];
  }

  [[gnu::noinline]] void start_from_zero() { latest_.resize(UINT8_MAX + 1); }

  std::vector<Words> latest_; ///< By their first byte, which is of their layout's id.
};

} // namespace tracer::trace
