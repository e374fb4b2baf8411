// Each argument is SIZE@OPERAND. A negative size means a signed number, and one that ends in `f` a float.
//
//              register   constant   memory
//   x86-64     %eax       $5         -4(%rbp), 8(%rdi,%rax,4), total+8(%rip)
//   ARM        r0         #5         [fp, #-8], [r0, r1, lsl #2]
//   AArch64    x0         5          [sp, 12], [x0, x1, lsl 3]
#include "arch/probe_arguments.h"

#include "binary/other_symbols.h"
#include "utils/text.h"

#include <algorithm>
#include <bit>
#include <charconv>

namespace tracer::arch {
namespace {

using abi::Operand;

std::optional<uint64_t> parse_constant(std::string_view text) {
  if (text.starts_with('#') || text.starts_with('$')) text.remove_prefix(1);
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  const bool is_hexadecimal = text.starts_with("0x");
  if (is_hexadecimal) text.remove_prefix(2);
  uint64_t number = 0;
  const char* const end = text.data() + text.size();
  const std::from_chars_result parsed = std::from_chars(text.data(), end, number, is_hexadecimal ? 16 : 10);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return is_negative ? -number : number;
}

std::optional<uint8_t> numbered_register(std::string_view name, char letter, uint64_t first, uint64_t last) {
  const auto number = name.starts_with(letter) ? parse_constant(name.substr(1)) : std::nullopt;
  if (!number || *number < first || *number > last) return std::nullopt;
  return static_cast<uint8_t>(*number);
}

std::optional<uint8_t> x86_register(std::string_view name) {
  constexpr std::string_view words[] = {"ax", "dx", "cx", "bx", "si", "di", "bp", "sp"};
  constexpr std::string_view bytes[] = {"al", "dl", "cl", "bl", "sil", "dil", "bpl", "spl"};
  if (!name.starts_with('%')) return std::nullopt;
  name.remove_prefix(1);
  const std::string_view word = name.starts_with('r') || name.starts_with('e') ? name.substr(1) : name;
  for (uint8_t number = 0; number < 8; number++)
    if (word == words[number] || name == bytes[number]) return number;
  return numbered_register(name.substr(0, name.find_first_of("bwd")), 'r', 8, 15);
}

std::optional<uint8_t> register_named(std::string_view name, binary::Machine machine) {
  constexpr std::string_view from_r10[] = {"sl", "fp", "ip", "sp", "lr"};
  switch (machine) {
  case binary::Machine::x86_64: return x86_register(name);
  case binary::Machine::arm:
    if (const auto* alias = std::ranges::find(from_r10, name); alias != std::end(from_r10))
      return static_cast<uint8_t>(10 + (alias - from_r10));
    return numbered_register(name, 'r', 0, 14);
  case binary::Machine::aarch64:
    return name == "sp" ? 31 : numbered_register(name, name.starts_with('w') ? 'w' : 'x', 0, 30);
  case binary::Machine::other: break;
  }
  return std::nullopt;
}

/// Terms with `+` or `-` between them, one of which may be a variable's symbol.
bool parse_displacement(std::string_view text, const binary::ElfFile& file, ProbeArgument& argument) {
  while (!text.empty()) {
    if (text.starts_with('+')) text.remove_prefix(1);
    const std::string_view term = text.substr(0, text.find_first_of("+-", 1));
    text.remove_prefix(term.size());
    if (const auto number = parse_constant(term)) {
      argument.operand.offset += *number;
      continue;
    }
    std::vector<binary::NamedVariable> found = binary::find_variables(file, term);
    std::erase_if(found, [&](const binary::NamedVariable& variable) { return variable.symbol != term; });
    if (found.size() != 1 || std::exchange(argument.has_symbol, true)) return false;
    argument.operand.offset += found[0].addresses.begin;
  }
  return true;
}

bool parse_x86_address(std::string_view text, const binary::ElfFile& file, ProbeArgument& argument) {
  const size_t open = text.find('(');
  if (!parse_displacement(text.substr(0, open), file, argument)) return false;
  if (open == std::string_view::npos) return true;
  if (!text.ends_with(')')) return false;
  const auto parts = split(text.substr(open + 1, text.size() - open - 2), ',');
  if (parts[0] == "%rip") return argument.has_symbol;
  const auto register_in = [&](size_t i) {
    return i >= parts.size() || parts[i].empty() ? Operand::no_register : x86_register(parts[i]);
  };
  const uint64_t scale = parts.size() > 2 ? parse_constant(parts[2]).value_or(0) : 1;
  const auto base = register_in(0), index = register_in(1);
  if (!base || !index || !std::has_single_bit(scale) || scale > 8) return false;
  argument.operand.base = *base;
  argument.operand.index = *index;
  argument.operand.shift = static_cast<uint32_t>(std::countr_zero(scale));
  return true;
}

bool parse_arm_address(std::string_view text, binary::Machine machine, Operand& operand) {
  if (!text.starts_with('[') || !text.ends_with(']')) return false;
  const auto parts = split(text.substr(1, text.size() - 2), ',');
  const auto base = register_named(trim(parts[0]), machine);
  if (!base || parts.size() > 3) return false;
  operand.base = *base;
  if (parts.size() == 1) return true;
  if (const auto offset = parse_constant(trim(parts[1]))) {
    operand.offset = *offset;
    return parts.size() == 2;
  }
  const auto index = register_named(trim(parts[1]), machine);
  const std::string_view scaling = parts.size() == 3 ? trim(parts[2]) : "lsl 0";
  const auto shift = scaling.starts_with("lsl ") ? parse_constant(scaling.substr(4)) : std::nullopt;
  if (!index || !shift || *shift > 31) return false;
  operand.index = *index;
  operand.shift = static_cast<uint32_t>(*shift);
  return true;
}

Operand::Kind parse_operand(std::string_view text, const binary::ElfFile& file, ProbeArgument& argument) {
  constexpr std::string_view high_bytes[] = {"%ah", "%dh", "%ch", "%bh"};
  Operand& operand = argument.operand;
  const bool is_x86 = file.machine() == binary::Machine::x86_64;
  if (const auto* high = std::ranges::find(high_bytes, text); is_x86 && high != std::end(high_bytes)) {
    operand.base = static_cast<uint8_t>(high - high_bytes);
    return Operand::high_byte;
  }
  if (const auto number = register_named(text, file.machine())) {
    operand.base = *number;
    if (operand.size <= word_size_of(file.machine())) return Operand::sum;
    if (*number >= 12) return Operand::unknown;
    operand.index = static_cast<uint8_t>(*number + 1);
    return Operand::pair;
  }
  if (is_x86 && text.starts_with('$'))
    return parse_displacement(text.substr(1), file, argument) ? Operand::sum : Operand::unknown;
  if (is_x86) return parse_x86_address(text, file, argument) ? Operand::memory : Operand::unknown;
  if (const auto constant = parse_constant(text)) {
    operand.offset = *constant;
    return Operand::sum;
  }
  return parse_arm_address(text, file.machine(), operand) ? Operand::memory : Operand::unknown;
}

ProbeArgument parse_argument(std::string_view text, const binary::ElfFile& file) {
  ProbeArgument argument;
  const size_t at = text.find('@');
  std::string_view size = text.substr(0, at);
  if (size.starts_with('-')) {
    argument.format = values::Type::signed_integer;
    size.remove_prefix(1);
  }
  if (size.ends_with('f')) {
    argument.format = values::Type::real;
    size.remove_suffix(1);
  }
  const uint64_t bytes = parse_constant(size).value_or(0);
  if (at == std::string_view::npos || at + 1 == text.size() || !std::has_single_bit(bytes) || bytes > 8)
    return {};
  // The note doesn't tell a pointer from an unsigned number of its size.
  if (argument.format == values::Type::number_or_address && bytes != word_size_of(file.machine()))
    argument.format = values::Type::unsigned_integer;
  argument.operand.size = static_cast<uint8_t>(bytes);
  argument.operand.kind = parse_operand(text.substr(at + 1), file, argument);
  return argument;
}

} // namespace

std::vector<ProbeArgument> parse_probe_arguments(std::string_view text, const binary::ElfFile& file) {
  std::vector<ProbeArgument> arguments;
  while (!(text = trim(text)).empty() && arguments.size() < abi::max_reading_values) {
    size_t end = 0;
    for (bool in_brackets = false; end < text.size() && (text[end] != ' ' || in_brackets); end++)
      if (text[end] == '[' || text[end] == ']') in_brackets = text[end] == '[';
    arguments.push_back(parse_argument(text.substr(0, end), file));
    text.remove_prefix(end);
  }
  return arguments;
}

} // namespace tracer::arch
