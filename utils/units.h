// Times, sizes and counts, as people read and type them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tracer {

inline constexpr size_t duration_column_width = 10;

/// Writes exactly `duration_column_width` characters, such as ` 13.240 us` or `  1.500  s`, and returns
/// their end. The last digit is truncated. From 1000 s on, the units are `m`, `h`, `d` and `y`.
char* write_duration_column(char* out, uint64_t nanoseconds);

/// `13.240 us`, with no padding.
std::string format_duration(uint64_t nanoseconds);

/// `812 B`, `1.5 MB`. A KB is 1024 bytes.
std::string format_size(uint64_t bytes);

/// `11,405,773`.
std::string format_count(uint64_t count);

/// `1 call`, `2,048 calls`, `3 processes`.
std::string format_count(uint64_t count, std::string_view noun);

// These ignore case and a space before the unit. They throw an `Error` that shows what is accepted.

/// `1ms`, `1.5 ms`, `500µs`, `2 seconds`, in nanoseconds. So is a bare number.
uint64_t parse_duration(std::string_view text);

/// `4096`, `16M`, `1.5 GB`, `64KiB`, in bytes.
uint64_t parse_size(std::string_view text);

/// `12`, `1,000`, `1_000`, `10k`, `2.5M`.
uint64_t parse_count(std::string_view text);

} // namespace tracer
