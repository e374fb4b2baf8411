#pragma once

#include "arch/common/instruction_set.h"

#include <deque>

namespace tracer::arch::x86_64 {

/// Remembers decoded instructions by their bytes, less a final distance. Code repeats itself so much that
/// this spares Capstone most of its work. No instruction is the start of another, so the first match is
/// right.
class KnownInstructions {
public:
  /// The instruction that `code` starts with, as it was at another address. Null if it is new.
  const Instruction* find(Bytes code) const;
  /// `code` starts with the instruction.
  void add(Bytes code, const Instruction& instruction);

private:
  static constexpr size_t max_key_size = 7;

  struct Place {
    uint64_t key = 0;
    const Instruction* instruction = nullptr;
  };

  /// Where the key is, or else would go.
  size_t index_of(uint64_t key) const;
  void grow();

  std::deque<Instruction> instructions_;
  std::vector<Place> places_{64}; ///< A hash table that is at most half full.
  /// By the first byte, and part of the second: a bit for each size that a key has.
  std::array<uint8_t, 4096> key_sizes_{};
};

/// What `find` has returned, with the address and the distance that it has in `code`.
std::optional<Instruction> moved_to(const Instruction& known, Bytes code, uint64_t address);

} // namespace tracer::arch::x86_64
