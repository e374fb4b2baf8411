#include "binary/values/printer.h"

#include "binary/values/contents.h"
#include "binary/values/literals.h"

#include <fmt/format.h>

#include <utility>

namespace tracer::values {
namespace {

constexpr size_t max_text_size = 65536;
constexpr std::string_view not_recorded = "{...}";

class Printer {
public:
  Printer(std::string& out, const Snapshot& snapshot, const AddressNamer& name_at)
      : out_(out), snapshot_(snapshot), name_at_(name_at) {}

  void print(const Layout& layout);

private:
  void start_value() { out_ += std::exchange(has_printed_, true) ? ", " : ""; }
  void print(const Value& value);
  void print(const FormatArgument& argument);
  void print(const Type& type, const Contents& contents, uint32_t offset);
  void print_scalar(const Type& type, std::string_view bytes);
  void print_address(uint64_t address);
  void print_pointer(const Type& type, uint64_t address);
  void print_enumerator(const Type& type, std::string_view bytes);
  void print_text(const Text& text);
  void print_members(const Type& type, const Contents& contents, uint32_t offset, std::string_view brackets);
  void print_member(const Type& whole, const Member& member, const Contents& contents, uint32_t offset);
  void print_variant(const Type& type, const Contents& contents, uint32_t offset);
  void print_outcome(const Type& type, const Contents& contents, uint32_t offset);

  std::string& out_;
  const Snapshot& snapshot_;
  const AddressNamer& name_at_;
  bool has_printed_ = false;
};

void Printer::print(const Layout& layout) {
  for (const Value& value : layout.values)
    if (out_.size() < max_text_size) print(value);
  for (std::string_view rest = snapshot_.format_arguments(); !rest.empty();)
    print(take_format_argument(rest));
  if (layout.is_variadic) print(FormatArgument{});
}

void Printer::print(const Value& value) {
  const Type& type = *value.type;
  const Contents contents(snapshot_, value);
  const Member* given = type.kind == Type::optional_argument ? contents.given_argument(type, 0) : nullptr;
  if (type.kind == Type::optional_argument && !given) return;
  start_value();
  if (given)
    print(*given->type, contents, given->offset);
  else if (type.size > max_value_size)
    out_ += not_recorded;
  else if (contents.is_empty() && !(type.is_aggregate() && type.members.empty() && !type.string))
    out_ += unavailable;
  else
    print(type, contents, 0);
}

void Printer::print(const FormatArgument& argument) {
  start_value();
  if (argument.text)
    print_text(*argument.text);
  else if (argument.type)
    print_scalar(*argument.type, argument.bytes);
  else
    out_ += "...";
}

void Printer::print(const Type& type, const Contents& contents, uint32_t offset) {
  if (const auto text = contents.text(type, offset)) return print_text(*text);
  if (type.kind == Type::variants) return print_variant(type, contents, offset);
  if (type.kind == Type::outcome) return print_outcome(type, contents, offset);
  if (type.is_aggregate() && !type.string)
    return print_members(type, contents, offset,
                         type.kind == Type::array || type.kind == Type::vector ? "[]" : "{}");
  if (const auto bytes = type.string ? std::nullopt : contents.bytes(type, offset))
    return print_scalar(type, *bytes);
  out_ += unavailable;
}

void Printer::print_address(uint64_t address) { out_ += address ? fmt::format("{:#x}", address) : "0"; }

void Printer::print_pointer(const Type& type, uint64_t address) {
  if (const std::string_view name = name_at_(address); !name.empty())
    out_.append("&").append(name);
  else
    print_address(address);
  if (!type.element) return;
  const Contents pointee(snapshot_, address, type.element->size);
  if (pointee.is_empty()) return;
  out_ += " -> ";
  print(*type.element, pointee, 0);
}

void Printer::print_scalar(const Type& type, std::string_view bytes) {
  const uint64_t number = number_in(bytes);
  switch (type.kind) {
  case Type::signed_integer: return append_integer(out_, bytes, true);
  case Type::unsigned_integer: return append_integer(out_, bytes, false);
  case Type::octal: out_ += fmt::format("{:#o}", number); return;
  case Type::number_or_address:
    if (const auto small = as_small_number(bytes)) {
      out_ += fmt::format_int(*small).c_str();
      return;
    }
    return print_address(number);
  case Type::character: return append_character(out_, number, type.size == 1);
  case Type::boolean: out_ += (number & 1) != 0 ? "true" : "false"; return;
  case Type::enumeration: return print_enumerator(type, bytes);
  case Type::real:
  case Type::x87_real: return append_real(out_, bytes, type.kind == Type::x87_real);
  case Type::string_reference: {
    const Contents string(snapshot_, number, type.element->size);
    return string.is_empty() ? print_address(number) : print(*type.element, string, 0);
  }
  case Type::pointer:
  case Type::function_pointer: return print_pointer(type, number);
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

void Printer::print_text(const Text& text) {
  switch (text.state) {
  case Text::whole:
  case Text::cut: return append_string(out_, text.bytes, text.state == Text::cut);
  case Text::null: out_ += "NULL"; return;
  case Text::unreadable: out_ += fmt::format("<unreadable {:#x}>", text.address); return;
  case Text::not_recorded: return print_address(text.address);
  }
}

void Printer::print_members(const Type& type, const Contents& contents, uint32_t offset,
                            std::string_view brackets) {
  out_ += brackets.front();
  for (const Member& member : type.members) {
    if (out_.size() >= max_text_size) return;
    if (&member != type.members.data()) out_ += ", ";
    if (!member.name.empty()) out_.append(member.name).append(": ");
    print_member(type, member, contents, offset);
  }
  if (type.kind == Type::record_start) out_ += ", ...";
  out_ += brackets.back();
}

void Printer::print_member(const Type& whole, const Member& member, const Contents& contents,
                           uint32_t offset) {
  const Type& type = *member.type;
  // Which member of a union is in use is unknown, so none is followed.
  if (whole.kind == Type::overlay && (type.kind == Type::c_string || type.kind == Type::string_reference))
    print(scalar_type(Type::pointer, snapshot_.word_size()), contents, offset + member.offset);
  else if (!member.bit_count)
    print(type, contents, offset + member.offset);
  else if (const auto number = contents.bit_field(member, offset))
    print_scalar(type, {reinterpret_cast<const char*>(&*number), type.size});
  else
    out_ += unavailable;
}

void Printer::print_variant(const Type& type, const Contents& contents, uint32_t offset) {
  const Member* chosen = contents.variant(type, offset);
  out_ += chosen ? chosen->name : unavailable;
  if (!chosen || chosen->type->members.empty()) return;
  print_members(*chosen->type, contents, offset + chosen->offset,
                chosen->type->members[0].name.empty() ? "()" : "{}");
}

void Printer::print_outcome(const Type& type, const Contents& contents, uint32_t offset) {
  print(*type.members.front().type, contents, offset + type.members.front().offset);
  const Member* error = contents.failure(type, offset);
  if (error && contents.number(*error->type, offset + error->offset).value_or(0) != 0) {
    out_ += ' ';
    print(*error->type, contents, offset + error->offset);
  } else if (const auto text = contents.bytes_read(type, offset); text && !text->bytes.empty()) {
    out_ += ' ';
    print_text(*text);
  }
}

} // namespace

void print(std::string& out, const Layout& layout, const Snapshot& snapshot, const AddressNamer& name_at) {
  Printer(out, snapshot, name_at).print(layout);
  if (out.size() > max_text_size) out.resize(max_text_size);
}

} // namespace tracer::values
