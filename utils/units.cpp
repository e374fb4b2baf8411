#include "utils/units.h"

#include "utils/error.h"
#include "utils/text.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>

namespace tracer {
namespace {

constexpr uint64_t microsecond = 1000;
constexpr uint64_t millisecond = 1000 * microsecond;
constexpr uint64_t second = 1000 * millisecond;
constexpr uint64_t minute = 60 * second;
constexpr uint64_t hour = 60 * minute;
constexpr uint64_t day = 24 * hour;
constexpr uint64_t year = 365 * day;

struct Unit {
  std::string_view spellings; ///< Separated by `|`.
  uint64_t scale;
};

constexpr Unit time_units[] = {
    {"|ns|nsec|nanosecond|nanoseconds", 1},
    {"us|\u00b5s|\u03bcs|usec|microsecond|microseconds", microsecond}, // The micro sign, and Greek mu.
    {"ms|msec|millisecond|milliseconds", millisecond},
    {"s|sec|secs|second|seconds", second},
    {"m|min|mins|minute|minutes", minute},
    {"h|hr|hour|hours", hour},
    {"d|day|days", day},
};
constexpr Unit size_units[] = {{"|b|byte|bytes", 1},
                               {"k|kb|kib", 1ULL << 10},
                               {"m|mb|mib", 1ULL << 20},
                               {"g|gb|gib", 1ULL << 30},
                               {"t|tb|tib", 1ULL << 40}};
constexpr Unit count_units[] = {{"", 1}, {"k", 1000}, {"m", 1'000'000}, {"g", 1'000'000'000}};

struct Quantity {
  uint64_t value;
  bool exact; ///< No fraction was cut off.
};

std::optional<uint64_t> scale_of(std::string_view spelling, std::span<const Unit> units) {
  for (const auto& unit : units)
    for (const auto known : split(unit.spellings, '|'))
      if (known == spelling) return unit.scale;
  return std::nullopt;
}

/// Drops `_`, and commas between groups of three. Any other comma stays, to be refused: `1,5` is not 15.
std::string without_grouping(std::string_view number) {
  const auto groups = split(number, ',');
  const bool grouped = std::all_of(groups.begin() + 1, groups.end(), [](auto g) { return g.size() == 3; });
  std::string digits(number);
  std::erase_if(digits, [&](char c) { return c == '_' || (c == ',' && grouped); });
  return digits;
}

/// Works in integers, so that `0.3s` and nanosecond timestamps come out exact.
std::optional<Quantity> parse_quantity(std::string_view typed, std::span<const Unit> units) {
  const std::string_view text = trim(typed);
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789.,_"));
  const auto scale = scale_of(lowercase(trim(text.substr(number.size()))), units);
  const size_t point = std::min(number.find('.'), number.size());
  const std::string whole = without_grouping(number.substr(0, point));
  const std::string fraction(number.substr(std::min(point + 1, number.size())));
  const std::string digits = whole + fraction;
  if (!scale || digits.empty() || digits.find_first_of(".,_") != std::string::npos) return std::nullopt;

  Quantity result{0, true};
  for (auto digit = fraction.rbegin(); digit != fraction.rend(); ++digit) {
    const uint64_t tenfold = result.value + static_cast<uint64_t>(*digit - '0') * *scale;
    result = {tenfold / 10, result.exact && tenfold % 10 == 0};
  }
  uint64_t value = 0;
  bool overflow = false;
  for (const char digit : whole) {
    overflow |= __builtin_mul_overflow(value, 10, &value);
    overflow |= __builtin_add_overflow(value, digit - '0', &value);
  }
  overflow |= __builtin_mul_overflow(value, *scale, &value);
  overflow |= __builtin_add_overflow(value, result.value, &result.value);
  if (overflow) fail("'{}' is too large", typed);
  return result;
}

/// `thousandths` is below a million.
char* write_column(char* out, uint64_t thousandths, const char (&unit)[3]) {
  const auto whole = static_cast<unsigned>(thousandths) / 1000;
  const auto part = static_cast<unsigned>(thousandths) % 1000;
  const auto digit = [](unsigned value) { return static_cast<char>('0' + value % 10); };
  out[0] = whole < 100 ? ' ' : digit(whole / 100);
  out[1] = whole < 10 ? ' ' : digit(whole / 10);
  out[2] = digit(whole);
  out[3] = '.';
  out[4] = digit(part / 100);
  out[5] = digit(part / 10);
  out[6] = digit(part);
  out[7] = ' ';
  std::memcpy(out + 8, unit, 2);
  return out + duration_column_width;
}

} // namespace

char* write_duration_column(char* out, uint64_t nanoseconds) {
  if (nanoseconds < millisecond) return write_column(out, nanoseconds, "us");
  if (nanoseconds < second) return write_column(out, nanoseconds / microsecond, "ms");
  if (nanoseconds < 1000 * second) return write_column(out, nanoseconds / millisecond, " s");
  if (nanoseconds < 1000 * minute) return write_column(out, nanoseconds / (minute / 1000), " m");
  if (nanoseconds < 1000 * hour) return write_column(out, nanoseconds / (hour / 1000), " h");
  if (nanoseconds < 1000 * day) return write_column(out, nanoseconds / (day / 1000), " d");
  return write_column(out, nanoseconds / (year / 1000), " y");
}

std::string format_duration(uint64_t nanoseconds) {
  char text[duration_column_width];
  write_duration_column(text, nanoseconds);
  const std::string_view column(text, sizeof text);
  return fmt::format("{} {}", trim(column.substr(0, 7)), trim(column.substr(8)));
}

std::string format_size(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  const char* prefix = "KMGTPE";
  for (; value >= 1023.95; prefix++) value /= 1024;
  return fmt::format("{:.1f} {}B", value, *prefix);
}

std::string format_count(uint64_t count) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string format_count(uint64_t count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  if (noun.ends_with("ry"))
    return fmt::format("{} {}ies", format_count(count), noun.substr(0, noun.size() - 1));
  const bool sibilant = noun.ends_with('s') || noun.ends_with("ch");
  return fmt::format("{} {}{}", format_count(count), noun, sibilant ? "es" : "s");
}

uint64_t parse_duration(std::string_view text) {
  const auto time = parse_quantity(text, time_units);
  if (!time) fail("'{}' is not a time: give a number and ns, us, ms, s, m or h, such as 1.5ms", text);
  return time->value;
}

uint64_t parse_size(std::string_view text) {
  const auto size = parse_quantity(text, size_units);
  if (!size) fail("'{}' is not a size: give a number and K, M or G, such as 16M", text);
  return size->value;
}

uint64_t parse_count(std::string_view text) {
  const auto count = parse_quantity(text, count_units);
  if (!count || !count->exact) fail("'{}' is not a whole number, such as 3 or 10k", text);
  return count->value;
}

} // namespace tracer
