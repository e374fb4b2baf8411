#include "binary/values/literals.h"

#include "utils/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace tracer::values {
namespace {

template <typename Number>
Number number_at(std::string_view bytes, size_t offset) {
  Number number = 0;
  std::memcpy(&number, bytes.data() + offset, std::min(sizeof number, bytes.size() - offset));
  return number;
}

/// By long division, since a 32-bit host has no integers this wide.
void append_wide_integer(std::string& out, std::string_view bytes, bool is_negative) {
  std::array<uint8_t, 16> digits{};
  unsigned carry = is_negative;
  for (size_t i = 0; i < digits.size(); i++, carry >>= 8) {
    carry += static_cast<uint8_t>(is_negative ? ~bytes[i] : bytes[i]);
    digits[digits.size() - 1 - i] = static_cast<uint8_t>(carry);
  }
  std::string reversed;
  do {
    unsigned rest = 0;
    for (uint8_t& digit : digits) {
      rest = rest << 8 | digit;
      digit = static_cast<uint8_t>(rest / 10);
      rest %= 10;
    }
    reversed += static_cast<char>('0' + rest);
  } while (digits != decltype(digits){});
  out.append(is_negative ? "-" : "").append(reversed.rbegin(), reversed.rend());
}

/// `fraction` is the bits after the point, the first of them highest.
double from_fields(bool is_negative, unsigned exponent, unsigned exponent_bits, uint64_t fraction) {
  const unsigned highest = (1U << exponent_bits) - 1;
  const double significand = (exponent != 0) + std::ldexp(static_cast<double>(fraction), -64);
  const int power = static_cast<int>(std::max(exponent, 1U)) - static_cast<int>(highest / 2);
  const double size = exponent != highest ? std::ldexp(significand, power) : fraction ? NAN : INFINITY;
  return is_negative ? -size : size;
}

void append_byte(std::string& out, uint8_t byte, char quote) {
  constexpr std::string_view special = "\n\t\r\\";
  if (const size_t index = special.find(static_cast<char>(byte)); index != std::string_view::npos)
    out.append({'\\', "ntr\\"[index]});
  else if (byte == quote)
    out.append({'\\', quote});
  else if (byte >= ' ' && byte <= '~')
    out += static_cast<char>(byte);
  else
    fmt::format_to(std::back_inserter(out), "\\x{:02x}", byte);
}

constexpr char32_t first_wide_printable = 0xa0;

} // namespace

void append_integer(std::string& out, std::string_view bytes, bool is_signed) {
  const bool is_negative = is_signed && (bytes.back() & 0x80) != 0;
  if (bytes.size() > sizeof(uint64_t)) return append_wide_integer(out, bytes, is_negative);
  uint64_t number = is_negative ? UINT64_MAX : 0;
  std::memcpy(&number, bytes.data(), bytes.size());
  if (is_negative) out += '-';
  out += fmt::format_int(is_negative ? -number : number).c_str();
}

double as_double(std::string_view bytes, bool is_x87) {
  if (bytes.size() == sizeof(float)) return number_at<float>(bytes, 0);
  if (bytes.size() == sizeof(double)) return number_at<double>(bytes, 0);
  const unsigned top = number_at<uint16_t>(bytes, bytes.size() - std::min<size_t>(bytes.size(), 2));
  if (bytes.size() <= 2) return from_fields(top >> 15, top >> 10 & 31, 5, uint64_t{top} << 54);
  const uint64_t fraction = is_x87 ? number_at<uint64_t>(bytes, 0) << 1 : number_at<uint64_t>(bytes, 6);
  return from_fields(top >> 15, top & 0x7fff, 15, fraction);
}

void append_real(std::string& out, std::string_view bytes, bool is_x87) {
  const size_t start = out.size();
  if (bytes.size() == sizeof(float))
    fmt::format_to(std::back_inserter(out), "{}", number_at<float>(bytes, 0));
  else
    fmt::format_to(std::back_inserter(out), "{}", as_double(bytes, is_x87));
  if (out.find_first_not_of("-0123456789", start) == std::string::npos) out += ".0";
}

void append_character(std::string& out, uint64_t code, bool is_byte) {
  out += '\'';
  if (code == 0)
    out += "\\0";
  else if (is_byte || code < 0x80)
    append_byte(out, static_cast<uint8_t>(code), '\'');
  else
    fmt::format_to(std::back_inserter(out), "\\u{{{:x}}}", code);
  out += '\'';
}

void append_string(std::string& out, std::string_view text, bool is_cut) {
  out += '"';
  while (!text.empty()) {
    const auto character = (text.front() & 0x80) != 0 ? first_character(text) : std::nullopt;
    const bool is_wide = character && character->code >= first_wide_printable;
    if (is_wide)
      out += text.substr(0, character->size);
    else
      append_byte(out, static_cast<uint8_t>(text.front()), '"');
    text.remove_prefix(is_wide ? character->size : 1);
  }
  out += is_cut ? "\"..." : "\"";
}

} // namespace tracer::values
