// Makes a ring's words small for the link, at a few instructions each. Any words come back exactly.
//
// A word is taken as a step from the one before: in time, in sp, and to another edge and kind. All but
// the time is guessed from what followed the same two steps last time. Then come, as varints:
//
//    time step << 1 | whether the guess was wrong        and if it was:  edge and kind,  sp step
#pragma once

#include "abi/ring.h"
#include "utils/byte_reader.h"

#include <array>
#include <string>

namespace tracer::recorder::remote {

/// One follows a ring at each end of the link.
class WordCodec {
public:
  /// Takes the words that have been written since the last call, as far as the recorder has made room.
  std::string encode(const abi::Ring& ring);
  void decode(Bytes bytes, abi::Ring& ring);

private:
  uint64_t& guess() { return guesses_[context_]; }
  void advance(uint64_t word, uint64_t step);

  static constexpr int context_bits = 10;
  std::array<uint64_t, 1 << context_bits> guesses_{};
  uint32_t context_ = 0;
  uint32_t cursor_ = abi::ring_words;
  uint64_t previous_ = 0;
};

} // namespace tracer::recorder::remote
