// Values mostly differ little from those of the function's previous call, and the differences compress far
// better and sooner. docs/trace-format.md has the rule.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace tracer::trace {

/// For one chunk at a time. It must be given each attachment of values, in order.
class ValueDifferences {
public:
  /// Writes the difference of `bytes` to `out`.
  void subtract(std::string_view bytes, char* out) {
    combine(bytes, out, [](auto whole, auto& earlier) { return whole - std::exchange(earlier, whole); });
  }

  /// Makes one whole again.
  void restore(std::span<char> bytes) {
    combine({bytes.data(), bytes.size()}, bytes.data(),
            [](auto difference, auto& earlier) { return earlier += difference; });
  }

  /// For the next chunk.
  void clear() {
    latest_.clear();
    wholes_.clear();
  }

private:
  /// In `wholes_`.
  struct Place {
    uint32_t offset = 0;
    uint32_t size = 0;
    uint32_t capacity = 0;
  };

  /// `operation` takes a piece, and the same piece of the previous attachment, which it brings up to date.
  template <typename Operation>
  void combine(std::string_view bytes, char* out, Operation operation) {
    if (bytes.empty()) return;
    char* const earlier = earlier_for(static_cast<uint8_t>(*out = bytes.front()), bytes.size());
    const auto combine_at = [&]<typename Piece>(size_t at, Piece piece) {
      Piece other = 0;
      std::memcpy(&piece, bytes.data() + at, sizeof piece);
      std::memcpy(&other, earlier + at, sizeof piece);
      piece = static_cast<Piece>(operation(piece, other));
      std::memcpy(out + at, &piece, sizeof piece);
      std::memcpy(earlier + at, &other, sizeof piece);
    };
    size_t at = 1;
    for (; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) combine_at(at, uint64_t{0});
    for (; at < bytes.size(); ++at) combine_at(at, uint8_t{0});
  }

  char* earlier_for(uint8_t first_byte, size_t size) {
    if (latest_.empty() || latest_[first_byte].size != size) [[unlikely]]
      start_from_zero(first_byte, static_cast<uint32_t>(size));
    return wholes_.data() + latest_[first_byte].offset;
  }

  [[gnu::noinline]] void start_from_zero(uint8_t first_byte, uint32_t size) {
    latest_.resize(256);
    Place& latest = latest_[first_byte];
    if (latest.capacity < size) {
      latest = {static_cast<uint32_t>(wholes_.size()), size, size};
      wholes_.resize(wholes_.size() + size);
    }
    latest.size = size;
    std::memset(wholes_.data() + latest.offset, 0, size);
  }

  std::vector<Place> latest_; ///< By their first byte, which is of their layout's id.
  std::vector<char> wholes_;
};

} // namespace tracer::trace
