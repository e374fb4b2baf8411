#include "binary/values/printer.h"

#include "binary/values/literals.h"

#include <fmt/format.h>

#include <bitset>
#include <cstring>

namespace tracer::values {
namespace {

constexpr size_t max_text_size = 65536;
constexpr std::string_view not_recorded = "{...}";
constexpr uint32_t x87_size = 10;

uint64_t number_in(std::string_view bytes) {
  uint64_t number = 0;
  std::memcpy(&number, bytes.data(), std::min(bytes.size(), sizeof number));
  return number;
}

uint64_t low_bits(uint64_t number, uint32_t count) {
  return count >= 64 ? number : number & ((uint64_t{1} << count) - 1);
}

bool is_text_array(const Type& type) {
  return type.kind == Type::array && !type.members.empty() && type.members[0].type->kind == Type::character &&
         type.members[0].type->size == 1;
}

/// LLVM passes a tag with two values as one bit, and leaves the others as they were.
bool has_one_bit_tag(const Type& type) {
  return type.tag->type->size == 1 &&
         std::ranges::all_of(type.members, [](const Member& variant) { return variant.tag.value_or(2) < 2; });
}

class Printer {
public:
  Printer(std::string& out, const Snapshot& snapshot, uint32_t word_size, const FunctionNamer& name_function)
      : out_(out), snapshot_(snapshot), word_size_(word_size), name_function_(name_function) {}

  void print(const Value& value);

private:
  /// A value's bytes, as far as they are known.
  struct Contents {
    char bytes[max_value_size] = {};
    std::bitset<max_value_size> is_known;

    std::optional<std::string_view> part(uint32_t offset, uint32_t size) const;
    std::optional<uint64_t> number(uint32_t offset, uint32_t size) const;
  };

  Contents contents_at(uint64_t address, uint32_t size) const;
  void print(const Type& type, const Contents& contents, uint32_t offset);
  void print_scalar(const Type& type, std::string_view bytes);
  void print_address(uint64_t address);
  void print_enumerator(const Type& type, std::string_view bytes);
  void print_string(uint64_t address, std::optional<uint64_t> length);
  void print_members(const Type& type, const Contents& contents, uint32_t offset, std::string_view brackets);
  void print_bit_field(const Member& member, const Contents& contents, uint32_t offset);
  void print_variant(const Type& type, const Contents& contents, uint32_t offset);

  std::string& out_;
  const Snapshot& snapshot_;
  uint32_t word_size_;
  const FunctionNamer& name_function_;
};

std::optional<std::string_view> Printer::Contents::part(uint32_t offset, uint32_t size) const {
  for (uint32_t i = offset; i < offset + size; i++)
    if (i >= max_value_size || !is_known[i]) return std::nullopt;
  return std::string_view(bytes + offset, size);
}

std::optional<uint64_t> Printer::Contents::number(uint32_t offset, uint32_t size) const {
  const auto found = part(offset, size);
  return found ? std::optional(number_in(*found)) : std::nullopt;
}

Printer::Contents Printer::contents_at(uint64_t address, uint32_t size) const {
  Contents contents;
  size = std::min(size, max_value_size);
  for (uint32_t offset = 0; offset < size;) {
    const std::string_view found =
        snapshot_.memory_at(address + offset).value_or("").substr(0, size - offset);
    if (found.empty()) offset += word_size_;
    for (const char byte : found) {
      contents.bytes[offset] = byte;
      contents.is_known.set(offset++);
    }
  }
  return contents;
}

void Printer::print(const Value& value) {
  const Type& type = *value.type;
  if (type.size > max_value_size) {
    out_ += not_recorded;
    return;
  }
  Contents contents;
  for (size_t i = 0; i < value.bytes.size(); i++) {
    const auto byte = snapshot_.byte_at(value.bytes[i]);
    contents.bytes[i] = static_cast<char>(byte.value_or(0));
    contents.is_known[i] = byte.has_value();
  }
  if (value.is_indirect) {
    const auto address = contents.number(0, word_size_);
    contents = address ? contents_at(*address, type.size) : Contents();
  }
  if (contents.is_known.none() && !(type.is_aggregate() && type.members.empty() && !type.string))
    out_ += unavailable;
  else
    print(type, contents, 0);
}

void Printer::print(const Type& type, const Contents& contents, uint32_t offset) {
  if (type.string) {
    const auto pointer = contents.number(offset + type.string->pointer_offset, word_size_);
    const auto length = contents.number(offset + type.string->length_offset, word_size_);
    if (pointer && length) return print_string(*pointer, length);
  } else if (type.kind == Type::variants) {
    return print_variant(type, contents, offset);
  } else if (const auto text = is_text_array(type) ? contents.part(offset, type.size) : std::nullopt) {
    return append_string(out_, text->substr(0, text->find('\0')), false);
  } else if (type.is_aggregate()) {
    return print_members(type, contents, offset,
                         type.kind == Type::array || type.kind == Type::vector ? "[]" : "{}");
  } else if (const auto bytes = contents.part(offset, type.kind == Type::x87_real ? x87_size : type.size)) {
    return print_scalar(type, *bytes);
  }
  out_ += unavailable;
}

void Printer::print_address(uint64_t address) { out_ += address ? fmt::format("{:#x}", address) : "0"; }

void Printer::print_scalar(const Type& type, std::string_view bytes) {
  const uint64_t number = number_in(bytes);
  switch (type.kind) {
  case Type::signed_integer: return append_integer(out_, bytes, true);
  case Type::unsigned_integer: return append_integer(out_, bytes, false);
  case Type::octal: out_ += fmt::format("{:#o}", number); return;
  case Type::number_or_address: {
    constexpr uint64_t largest_decimal = 100'000;
    const auto is_small_negative = [&](uint32_t bits) {
      return number == low_bits(number, bits) && low_bits(-number, bits) <= largest_decimal;
    };
    if (number <= largest_decimal || is_small_negative(8 * type.size))
      return append_integer(out_, bytes, true);
    if (is_small_negative(32))
      return append_integer(out_, bytes.substr(0, 4), true); // An int in a wider register.
    return print_address(number);
  }
  case Type::character: return append_character(out_, number, type.size == 1);
  case Type::boolean: out_ += (number & 1) != 0 ? "true" : "false"; return;
  case Type::enumeration: return print_enumerator(type, bytes);
  case Type::real:
  case Type::x87_real: return append_real(out_, bytes, type.kind == Type::x87_real);
  case Type::c_string: return print_string(number, std::nullopt);
  case Type::string_reference: {
    const Contents string = contents_at(number, type.element->size);
    return string.is_known.any() ? print(*type.element, string, 0) : print_address(number);
  }
  case Type::function_pointer: {
    const std::string_view name = name_function_(number);
    if (name.empty()) return print_address(number);
    out_.append("&").append(name);
    return;
  }
  default: return print_address(number);
  }
}

void Printer::print_enumerator(const Type& type, std::string_view bytes) {
  const auto bits = static_cast<uint32_t>(8 * bytes.size());
  const uint64_t number = number_in(bytes);
  const auto exact = std::ranges::find(type.enumerators, number,
                                       [&](const Enumerator& each) { return low_bits(each.value, bits); });
  if (exact != type.enumerators.end()) {
    out_ += exact->name;
    return;
  }
  std::string flags;
  uint64_t seen = 0;
  bool are_flags = true;
  for (const Enumerator& each : type.enumerators) {
    are_flags &= (each.value & (each.value - 1)) == 0;
    if ((number & each.value & ~seen) != 0) flags.append(flags.empty() ? "" : "|").append(each.name);
    seen |= number & each.value;
  }
  if (are_flags && number != 0 && seen == number)
    out_ += flags;
  else
    print_scalar(*type.element, bytes);
}

void Printer::print_string(uint64_t address, std::optional<uint64_t> length) {
  const auto memory = snapshot_.memory_at(address);
  if (length == 0) return append_string(out_, "", false);
  if (address != 0 && !memory) return print_address(address);
  if (address == 0 || memory->empty()) {
    out_ += address == 0 ? "NULL" : fmt::format("<unreadable {:#x}>", address);
    return;
  }
  const uint64_t whole = length.value_or(memory->find('\0'));
  const std::string_view text = memory->substr(0, std::min<uint64_t>(whole, max_string_size));
  append_string(out_, text, text.size() < whole);
}

void Printer::print_members(const Type& type, const Contents& contents, uint32_t offset,
                            std::string_view brackets) {
  out_ += brackets.front();
  for (const Member& member : type.members) {
    if (out_.size() >= max_text_size) return;
    if (&member != type.members.data()) out_ += ", ";
    if (!member.name.empty()) out_.append(member.name).append(": ");
    const Type::Kind kind = member.type->kind;
    // Which member of a union is in use is unknown, so none is followed.
    if (type.kind == Type::overlay && (kind == Type::c_string || kind == Type::string_reference))
      print(scalar_type(Type::pointer, word_size_), contents, offset + member.offset);
    else if (member.bit_count)
      print_bit_field(member, contents, offset + member.offset);
    else
      print(*member.type, contents, offset + member.offset);
  }
  out_ += brackets.back();
}

void Printer::print_bit_field(const Member& member, const Contents& contents, uint32_t offset) {
  const Type& type = *member.type;
  const uint32_t size = (member.first_bit + member.bit_count + 7) / 8;
  const auto unit = contents.number(offset, size);
  if (!unit || size > sizeof *unit || type.size > sizeof *unit || type.is_aggregate()) {
    out_ += unavailable;
    return;
  }
  uint64_t number = low_bits(*unit >> member.first_bit, member.bit_count);
  const bool is_signed = (type.kind == Type::enumeration ? *type.element : type).kind == Type::signed_integer;
  if (is_signed && number >> (member.bit_count - 1)) number |= ~low_bits(UINT64_MAX, member.bit_count);
  print_scalar(type, {reinterpret_cast<const char*>(&number), type.size});
}

void Printer::print_variant(const Type& type, const Contents& contents, uint32_t offset) {
  const uint32_t tag_bits = !type.tag ? 0 : has_one_bit_tag(type) ? 1 : 8 * type.tag->type->size;
  const auto tag = type.tag ? contents.number(offset + type.tag->offset, type.tag->type->size) : 0;
  const Member* chosen = nullptr;
  for (const Member& variant : type.members)
    if (tag && (variant.tag ? low_bits(*variant.tag ^ *tag, tag_bits) == 0 : !chosen)) chosen = &variant;
  out_ += chosen ? chosen->name : unavailable;
  if (!chosen || chosen->type->members.empty()) return;
  print_members(*chosen->type, contents, offset + chosen->offset,
                chosen->type->members[0].name.empty() ? "()" : "{}");
}

} // namespace

void print(std::string& out, const Layout& layout, const Snapshot& snapshot,
           const FunctionNamer& name_function) {
  Printer printer(out, snapshot, layout.word_size, name_function);
  for (const Value& value : layout.values) {
    if (out.size() >= max_text_size) break;
    if (&value != layout.values.data()) out += ", ";
    printer.print(value);
  }
  if (layout.is_variadic) out += layout.values.empty() ? "..." : ", ...";
  if (out.size() > max_text_size) out.resize(max_text_size);
}

} // namespace tracer::values
