#include "binary/values/contents.h"

#include <bit>
#include <utility>

namespace tracer::values {
namespace {

constexpr uint32_t x87_size = 10;

bool is_text_array(const Type& type) {
  return type.kind == Type::array && !type.members.empty() && type.members[0].type->kind == Type::character &&
         type.members[0].type->size == 1;
}

/// LLVM passes a tag with two values as one bit, and leaves the others as they were.
bool has_one_bit_tag(const Type& type) {
  return type.tag->type->size == 1 &&
         std::ranges::all_of(type.members, [](const Member& variant) { return variant.tag.value_or(2) < 2; });
}

} // namespace

std::optional<int64_t> as_small_number(std::string_view bytes) {
  constexpr uint64_t largest = 100'000;
  const uint64_t number = number_in(bytes);
  const auto bits = static_cast<uint32_t>(8 * bytes.size());
  for (const uint32_t width : {bits, 32U}) { // It may be an int in a wider register.
    const uint64_t negated = low_bits(-number, width);
    if (number == low_bits(number, width) && (number >> (std::min(width, 64U) - 1)) != 0 &&
        negated <= largest)
      return -static_cast<int64_t>(negated);
  }
  return number <= largest ? std::optional<int64_t>(number) : std::nullopt;
}

Contents::Contents(const Snapshot& snapshot, const Value& value) : snapshot_(&snapshot) {
  if (value.type->size > max_value_size) return;
  for (size_t i = 0; i < value.bytes.size(); i++) {
    const auto byte = snapshot.byte_at(value.bytes[i]);
    bytes_[i] = static_cast<char>(byte.value_or(0));
    is_known_[i] = byte.has_value();
  }
  if (!value.is_indirect) return;
  const auto address = number(0, snapshot.word_size());
  is_known_.reset();
  if (address) load(*address, value.type->size);
}

Contents::Contents(const Snapshot& snapshot, uint64_t address, uint32_t size) : snapshot_(&snapshot) {
  if (size <= max_value_size) load(address, size);
}

void Contents::load(uint64_t address, uint32_t size) {
  for (uint32_t offset = 0; offset < size;) {
    const std::string_view found =
        snapshot_->memory_at(address + offset).value_or("").substr(0, size - offset);
    if (found.empty()) offset += snapshot_->word_size();
    for (const char byte : found) {
      bytes_[offset] = byte;
      is_known_.set(offset++);
    }
  }
}

std::optional<std::string_view> Contents::part(uint32_t offset, uint32_t size) const {
  for (uint32_t i = offset; i < offset + size; i++)
    if (i >= max_value_size || !is_known_[i]) return std::nullopt;
  return std::string_view(bytes_ + offset, size);
}

std::optional<uint64_t> Contents::number(uint32_t offset, uint32_t size) const {
  const auto found = part(offset, size);
  return found ? std::optional(number_in(*found)) : std::nullopt;
}

std::optional<std::string_view> Contents::bytes(const Type& type, uint32_t offset) const {
  return part(offset, type.kind == Type::x87_real ? x87_size : type.size);
}

std::optional<uint64_t> Contents::number(const Type& type, uint32_t offset) const {
  return number(offset, type.size);
}

std::optional<uint64_t> Contents::bit_field(const Member& member, uint32_t offset) const {
  const Type& type = *member.type;
  const uint32_t size = (member.first_bit + member.bit_count + 7) / 8;
  const auto unit = number(offset + member.offset, size);
  if (!unit || size > sizeof *unit || type.size > sizeof *unit || type.is_aggregate()) return std::nullopt;
  const uint64_t bits = low_bits(*unit >> member.first_bit, member.bit_count);
  const bool is_signed = (type.kind == Type::enumeration ? *type.element : type).kind == Type::signed_integer;
  return is_signed && bits >> (member.bit_count - 1) ? bits | ~low_bits(UINT64_MAX, member.bit_count) : bits;
}

Text Contents::text_at(uint64_t address, std::optional<uint64_t> length) const {
  if (length == 0) return {Text::whole};
  if (address == 0) return {Text::null};
  const auto memory = snapshot_->memory_at(address);
  if (!memory || memory->empty()) return {memory ? Text::unreadable : Text::not_recorded, {}, address};
  const uint64_t whole = length.value_or(memory->find('\0'));
  const std::string_view start = memory->substr(0, std::min<uint64_t>(whole, max_string_size));
  return {start.size() < whole ? Text::cut : Text::whole, start};
}

std::optional<Text> Contents::text(const Type& type, uint32_t offset) const {
  const uint32_t word = snapshot_->word_size();
  if (type.kind == Type::c_string) {
    const auto address = number(type, offset);
    return address ? std::optional(text_at(*address, std::nullopt)) : std::nullopt;
  }
  if (!type.string) {
    const auto array = is_text_array(type) ? part(offset, type.size) : std::nullopt;
    return array ? std::optional(Text{Text::whole, array->substr(0, array->find('\0'))}) : std::nullopt;
  }
  const auto address = number(offset + type.string->pointer_offset, word);
  auto length = number(offset + type.string->length_offset, word);
  if (!address || !length) return std::nullopt;
  if (type.string->third != CountedString::none) {
    const auto third = number(offset + type.string->length_offset + word, word);
    if (!third) return std::nullopt;
    length = type.string->third == CountedString::item_size ? *length * *third : std::min(*length, *third);
  }
  return text_at(*address, length);
}

const Member* Contents::variant(const Type& type, uint32_t offset) const {
  const uint32_t tag_bits = !type.tag ? 0 : has_one_bit_tag(type) ? 1 : 8 * type.tag->type->size;
  const auto tag = type.tag ? number(*type.tag->type, offset + type.tag->offset) : 0;
  const Member* chosen = nullptr;
  for (const Member& each : type.members)
    if (tag && (each.tag ? low_bits(*each.tag ^ *tag, tag_bits) == 0 : !chosen)) chosen = &each;
  return chosen;
}

const Member* Contents::failure(const Type& type, uint32_t offset) const {
  const Member& result = type.members.front();
  const auto returned = number(*result.type, offset + result.offset);
  for (const Member& member : type.members)
    if (member.tag && returned == low_bits(*member.tag, 8 * result.type->size)) return &member;
  return nullptr;
}

std::optional<Text> Contents::bytes_read(const Type& type, uint32_t offset) const {
  const Member& buffer = type.members.back();
  if (!buffer.type->string || failure(type, offset)) return std::nullopt;
  return text(*buffer.type, offset + buffer.offset);
}

const Member* Contents::given_argument(const Type& type, uint32_t offset) const {
  const Member& flags = type.members.front();
  const Member& argument = type.members.back();
  const uint64_t bits = number(*flags.type, offset + flags.offset).value_or(0);
  return (bits & argument.tag.value_or(0)) != 0 ? &argument : nullptr;
}

FormatArgument take_format_argument(std::string_view& arguments) {
  using Kind = abi::FormatArgument;
  constexpr size_t header_size = 2;
  const std::string_view all = std::exchange(arguments, {});
  if (all.size() < header_size || all.size() - header_size < static_cast<uint8_t>(all[1])) return {};
  const std::string_view bytes = all.substr(header_size, static_cast<uint8_t>(all[1]));
  arguments = all.substr(header_size + bytes.size());
  const auto scalar = [&](Type::Kind kind) {
    const bool fits = kind == Type::x87_real
                          ? bytes.size() == x87_size
                          : bytes.size() <= max_scalar_size && std::has_single_bit(bytes.size());
    return fits ? FormatArgument{&scalar_type(kind, static_cast<uint32_t>(bytes.size())), bytes}
                : FormatArgument{};
  };
  switch (Kind{static_cast<uint8_t>(all[0])}) {
  case Kind::signed_integer: return scalar(Type::signed_integer);
  case Kind::unsigned_integer: return scalar(Type::unsigned_integer);
  case Kind::hexadecimal: return scalar(Type::hexadecimal);
  case Kind::octal: return scalar(Type::octal);
  case Kind::character: return scalar(Type::character);
  case Kind::pointer: return scalar(Type::pointer);
  case Kind::real: return scalar(Type::real);
  case Kind::x87_real: return scalar(Type::x87_real);
  case Kind::string: return {.text = Text{Text::whole, bytes}};
  case Kind::cut_string: return {.text = Text{Text::cut, bytes}};
  case Kind::bad_string:
    return {.text = Text{number_in(bytes) ? Text::unreadable : Text::null, {}, number_in(bytes)}};
  case Kind::rest: break;
  }
  return {};
}

} // namespace tracer::values
