// Numbers for the exports that write several for each call, where `Output::print` would be too slow.
#pragma once

#include "utils/output.h"

#include <array>
#include <charconv>
#include <cstdint>

namespace tracer::views {

inline constexpr size_t longest_number = 20;

inline void write_number(Output& out, uint64_t number) {
  char* const start = out.reserve(longest_number);
  out.commit(std::to_chars(start, start + longest_number, number).ptr);
}

/// Writes nanoseconds with a decimal point before the last `decimals` digits. One time is close to the last,
/// so all but its last three digits are usually known already.
class TimeWriter {
public:
  /// `decimals` is 3 for microseconds, or 9 for seconds.
  explicit TimeWriter(size_t decimals) : decimals_(decimals) {}

  void write(Output& out, uint64_t time) {
    if (time / 1000 != microseconds_) remember(time);
    char* const start = out.reserve(leading_.size() + 3);
    std::memcpy(start, leading_.data(), leading_.size());
    const auto rest = static_cast<unsigned>(time % 1000);
    char* end = start + leading_size_;
    for (const unsigned digit : {rest / 100, rest / 10 % 10, rest % 10})
      *end++ = static_cast<char>('0' + digit);
    out.commit(end);
  }

private:
  void remember(uint64_t time) {
    microseconds_ = time / 1000;
    std::string digits = fmt::format("{:0{}}", microseconds_, decimals_ - 2);
    digits.insert(digits.size() - (decimals_ - 3), 1, '.');
    leading_size_ = digits.copy(leading_.data(), leading_.size());
  }

  size_t decimals_;
  uint64_t microseconds_ = UINT64_MAX;
  std::array<char, 24> leading_ = {};
  size_t leading_size_ = 0;
};

} // namespace tracer::views
