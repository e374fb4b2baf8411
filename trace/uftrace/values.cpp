#include "trace/uftrace/values.h"

#include "binary/demangle.h"
#include "utils/text.h"

#include <fmt/format.h>

#include <cmath>

namespace tracer::trace::uftrace {
namespace {

uint64_t unsigned_value(Bytes bytes) {
  uint64_t value = 0;
  if (!bytes.empty()) std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

int64_t signed_value(Bytes bytes) {
  const size_t unused_bits = bytes.empty() || bytes.size() >= 8 ? 0 : 64 - 8 * bytes.size();
  return static_cast<int64_t>(unsigned_value(bytes) << unused_bits) >> unused_bits;
}

/// A whole register of unknown type may hold a pointer, or an int with its upper half clear.
std::string integer_text(char format, Bytes bytes) {
  constexpr int64_t largest_decimal = 100'000;
  const uint64_t value = unsigned_value(bytes);
  const int64_t number = signed_value(bytes);
  if (format == 'o') return fmt::format("{:#o}", value);
  if (format == 'i') return std::to_string(number);
  if (format == 'u' && value <= largest_decimal) return std::to_string(value);
  if (format == 'd' && value > 0xffff0000 && value <= UINT32_MAX)
    return std::to_string(static_cast<int32_t>(value));
  if (format == 'd' && number >= -largest_decimal && number <= largest_decimal) return std::to_string(number);
  return value == 0 ? "0" : fmt::format("{:#x}", value);
}

std::string float_text(Bytes bytes) {
  constexpr size_t x87_size = 10;
  ByteReader in(bytes);
  if (bytes.size() == sizeof(float)) return fmt::format("{:f}", in.read<float>());
  if (bytes.size() == sizeof(double)) return fmt::format("{:f}", in.read<double>());
  if (bytes.size() != x87_size) return "?";
  const auto significand = static_cast<double>(in.u64());
  const int sign_and_exponent = in.u16();
  const double magnitude = std::ldexp(significand, (sign_and_exponent & 0x7fff) - 16383 - 63);
  return fmt::format("{:f}", sign_and_exponent & 0x8000 ? -magnitude : magnitude);
}

std::string quoted(std::string_view text, char quote) {
  std::string result(1, quote);
  for (const char character : text) {
    if (character == '\n')
      result += "\\n";
    else if (character == quote || character == '\\')
      result += {'\\', character};
    else
      result += character;
  }
  return result + quote;
}

std::string pointer_text(Bytes bytes, const Image& image, uint64_t time) {
  const uint64_t address = unsigned_value(bytes);
  const Mapping* mapping = image.find(address, time);
  const Symbol* symbol = mapping ? mapping->module->find(address - mapping->start) : nullptr;
  return symbol ? "&" + binary::demangle(symbol->name, binary::Demangle::simple) : integer_text('x', bytes);
}

/// As C writes it.
uint32_t parse_constant(std::string_view text) {
  return static_cast<uint32_t>(std::strtoll(std::string(text).c_str(), nullptr, 0));
}

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

} // namespace

void ValueDecoder::add_enumerations(std::string_view definitions) {
  for (std::string_view definition : split(definitions, ';')) {
    std::string_view type = trim(take_until(definition, '{'));
    if (take_until(type, ' ') != "enum") continue;
    auto& names = enumerations_[std::string(type)];
    uint32_t value = 0;
    for (std::string_view enumerator : split(take_until(definition, '}'), ',')) {
      const std::string_view name = trim(take_until(enumerator, '='));
      if (!enumerator.empty()) value = parse_constant(enumerator);
      if (!name.empty()) names.try_emplace(value++, name);
    }
  }
}

/// A value that has no name may be a set of flags.
std::string ValueDecoder::enumerator_text(const std::string& type, uint64_t value) const {
  auto rest = static_cast<uint32_t>(value);
  std::vector<std::string> flags;
  if (const auto names = enumerations_.find(type); names != enumerations_.end()) {
    if (const auto exact = names->second.find(rest); exact != names->second.end()) return exact->second;
    for (const auto& [flag, name] : names->second) {
      if (flag == 0 || (rest & flag) != flag) continue;
      flags.push_back(name);
      rest &= ~flag;
    }
  }
  if (flags.empty()) return std::to_string(static_cast<int32_t>(rest));
  return join(flags, "|") + (rest ? fmt::format("+{:#x}", rest) : "");
}

/// Each value is padded to four bytes, and all of them to eight. A string has a 16-bit length in front.
std::optional<ValueDecoder::Decoded> ValueDecoder::decode(const std::vector<ValueSpec>& specs, Bytes bytes,
                                                          const Image& image, uint64_t time) const {
  Decoded decoded{"", 0};
  for (const ValueSpec& spec : specs) {
    const bool is_string = spec.format == 's' || spec.format == 'S';
    const size_t start = decoded.size + (is_string ? sizeof(uint16_t) : 0);
    if (start > bytes.size()) return std::nullopt;
    const size_t size = is_string ? ByteReader(bytes.subspan(decoded.size)).u16() : spec.size;
    if (size > bytes.size() - start) return std::nullopt;
    const Bytes value = bytes.subspan(start, size);
    decoded.size = round_up(start + size, 4);

    if (&spec != specs.data()) decoded.text += ", ";
    switch (spec.format) {
    case 's': decoded.text += quoted(as_text(value), '"'); break;
    case 'S': decoded.text += quoted(as_text(value), '"') + "s"; break;
    case 'c': decoded.text += quoted(as_text(value).substr(0, 1), '\''); break;
    case 'f': decoded.text += float_text(value); break;
    case 'p': decoded.text += pointer_text(value, image, time); break;
    case 'e': decoded.text += enumerator_text(spec.type, unsigned_value(value)); break;
    case 't': decoded.text += spec.type + (value.empty() ? "{}" : "{...}"); break;
    default: decoded.text += integer_text(spec.format, value);
    }
  }
  decoded.size = round_up(decoded.size, 8);
  return decoded;
}

} // namespace tracer::trace::uftrace
