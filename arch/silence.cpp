// Each patch changes one instruction, by one aligned store, into another of the same length. So a thread
// meets either the old code or the new, and one that is inside the hook returns to code that is as it was.
#include "arch/silence.h"

namespace tracer::arch {
namespace {

class CodeBefore {
public:
  CodeBefore(uint64_t site, Bytes bytes) : site_(site), bytes_(bytes) {}

  template <typename Word>
  Word at(size_t back) const {
    return back <= bytes_.size() ? ByteReader(bytes_.last(back)).read<Word>() : 0;
  }

  template <typename Word>
  CodeWrite replace(size_t back, Word replacement) const {
    const Bytes old = bytes_.last(back).first(sizeof replacement);
    const auto* fresh = reinterpret_cast<const uint8_t*>(&replacement);
    return {site_ - back, {old.begin(), old.end()}, {fresh, fresh + sizeof replacement}};
  }

private:
  uint64_t site_;
  Bytes bytes_;
};

///     call *%reg          ff /2   ->   test %edx, %reg          85 /2
///     call *hook(%rip)    ff /2   ->   test %edx, hook(%rip)    85 /2
///     call hook           e8      ->   test $offset, %eax       a9
std::optional<CodeWrite> silence_x86_64(const CodeBefore& code) {
  if (code.at<uint8_t>(2) == 0xff && code.at<uint8_t>(1) >> 3 == 0xd0 >> 3)
    return code.replace<uint8_t>(2, 0x85);
  if (code.at<uint16_t>(6) == 0x15ff) return code.replace<uint8_t>(6, 0x85);
  if (code.at<uint8_t>(5) == 0xe8) return code.replace<uint8_t>(5, 0xa9);
  return std::nullopt;
}

/// Thumb's `bl` may straddle two words, so the instruction before it jumps over it.
///
///     push {lr}; bl __gnu_mcount_nc   ->   b site; bl __gnu_mcount_nc
///     blx ip                          ->   nop                            in a thunk
std::optional<CodeWrite> silence_arm(const CodeBefore& code, bool is_word_aligned) {
  const uint32_t last = code.at<uint32_t>(4);
  const bool is_arm_call = last >> 24 == 0xeb || last >> 25 == 0x7d;
  const bool is_arm_push = code.at<uint32_t>(8) == 0xe52de004 || code.at<uint32_t>(8) == 0xe92d4000;
  if (is_word_aligned && is_arm_call && is_arm_push) return code.replace<uint32_t>(8, 0xea000000);
  if (is_word_aligned && last == 0xe12fff3c) return code.replace<uint32_t>(4, 0xe1a00000);
  const bool is_thumb_call = (last & 0xc000f800) == 0xc000f000;
  if (is_thumb_call && code.at<uint16_t>(6) == 0xb500) return code.replace<uint16_t>(6, 0xe001);
  if (code.at<uint16_t>(2) == 0x47e0) return code.replace<uint16_t>(2, 0x46c0);
  return std::nullopt;
}

///     bl _mcount, or blr xN   ->   nop
std::optional<CodeWrite> silence_aarch64(const CodeBefore& code) {
  const uint32_t last = code.at<uint32_t>(4);
  if (last >> 26 != 0x25 && (last & 0xfffffc1f) != 0xd63f0000) return std::nullopt;
  return code.replace<uint32_t>(4, 0xd503201f);
}

} // namespace

std::optional<CodeWrite> silence_hook(binary::Machine machine, uint64_t site, Bytes before) {
  const CodeBefore code(site, before);
  switch (machine) {
  case binary::Machine::x86_64: return silence_x86_64(code);
  case binary::Machine::arm: return silence_arm(code, site % 4 == 0);
  case binary::Machine::aarch64: return silence_aarch64(code);
  case binary::Machine::other: break;
  }
  return std::nullopt;
}

} // namespace tracer::arch
