#pragma once

#include "utils/byte_reader.h"
#include "utils/error.h"

#include <initializer_list>
#include <optional>
#include <vector>

namespace tracer::arch {

/// What an unwinder has to know about a thunk's code, from `address` up to the next of these.
struct FrameNote {
  uint64_t address = 0;
  /// The instruction that it stands for, at run time. None on the way into a function: there the stack is as
  /// a call leaves it.
  std::optional<uint64_t> original;
  uint8_t pushed = 0; ///< Bytes that the thunk itself has on the stack.
};

/// Collects machine code for a known address.
class Assembler {
public:
  explicit Assembler(uint64_t address) : start_(address) {}

  uint64_t here() const { return start_ + bytes_.size(); }
  std::vector<uint8_t> take() { return std::move(bytes_); }

  std::span<const FrameNote> notes() const { return notes_; }
  void unwind_as(std::optional<uint64_t> original) { notes_.push_back({here(), original, 0}); }
  void note_pushed(uint8_t size) {
    notes_.push_back({here(), notes_.empty() ? std::nullopt : notes_.back().original, size});
  }

  void put(Bytes bytes) {
    for (const uint8_t byte : bytes) bytes_.push_back(byte);
  }
  void put8(std::initializer_list<uint64_t> values) { put_each(values, 1); }
  void put16(std::initializer_list<uint64_t> values) { put_each(values, 2); }
  void put32(std::initializer_list<uint64_t> values) { put_each(values, 4); }
  void put64(uint64_t value) { put_each({value}, 8); }

  void align(uint64_t alignment, uint8_t filler = 0) {
    while (here() % alignment != 0) bytes_.push_back(filler);
  }

  /// Sets bits in what was put at `address`, once they are known.
  void fill_in(uint64_t address, uint32_t value) {
    for (auto at = static_cast<size_t>(address - start_); value != 0; value >>= 8)
      bytes_.at(at++) |= static_cast<uint8_t>(value);
  }

private:
  void put_each(std::initializer_list<uint64_t> values, size_t size) {
    for (const uint64_t value : values)
      for (size_t i = 0; i < size; i++) bytes_.push_back(static_cast<uint8_t>(value >> (8 * i)));
  }

  uint64_t start_;
  std::vector<uint8_t> bytes_;
  std::vector<FrameNote> notes_;
};

/// `target - origin` as a signed field of `width` bits.
inline uint64_t distance_bits(uint64_t target, uint64_t origin, unsigned width) {
  const uint64_t half = uint64_t{1} << (width - 1);
  if (target - origin + half >= 2 * half) fail("code at {:#x} can't reach {:#x}", origin, target);
  return (target - origin) & (2 * half - 1);
}

} // namespace tracer::arch
