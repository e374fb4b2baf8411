#include "binary/values/lookup.h"

#include "binary/values/literals.h"

namespace tracer::values {
namespace {

void set_integer(Found& found, uint64_t number, uint32_t size, bool is_signed) {
  const uint32_t bits = 8 * size;
  number = low_bits(number, bits);
  found.integer = is_signed && number >> (bits - 1) ? number | ~low_bits(UINT64_MAX, bits) : number;
  found.is_signed = is_signed;
  found.size = size;
}

void set_text(Found& found, const Text& text) {
  if (text.state == Text::whole || text.state == Text::cut) found.text = text.bytes;
  if (text.state == Text::null) found.integer = 0;
  found.is_cut = text.state == Text::cut;
}

Found scalar_in(const Type& type, std::string_view bytes) {
  Found found{.type = &type};
  const Type::Kind kind = (type.kind == Type::enumeration ? *type.element : type).kind;
  const uint64_t number = number_in(bytes);
  if (type.is_real()) {
    found.real = as_double(bytes, kind == Type::x87_real);
    found.size = type.size;
  } else if (const auto small = kind == Type::number_or_address ? as_small_number(bytes) : std::nullopt) {
    found.integer = *small;
  } else if (bytes.size() <= sizeof number) {
    set_integer(found, kind == Type::boolean ? number & 1 : number, type.size,
                kind == Type::signed_integer || kind == Type::number_or_address);
  } else if (const uint64_t high = number_in(bytes.substr(sizeof number)); high == 0) {
    set_integer(found, number, sizeof number, false);
  } else if (kind == Type::signed_integer && high == UINT64_MAX && number >> 63) {
    found.integer = number;
  }
  return found;
}

/// Walks from a value to one of its parts. A step that fails leaves it at an unknown type.
class Cursor {
public:
  Cursor(const Snapshot& snapshot, const Value& value)
      : snapshot_(snapshot), contents_(snapshot, value), at_{{}, value.type} {
    if (type().kind == Type::optional_argument) enter(contents_.given_argument(type(), 0));
  }

  void dereference() {
    const bool is_pointer = type().kind == Type::pointer || type().kind == Type::string_reference;
    const auto address = is_pointer && type().element ? contents_.number(type(), at_.offset) : std::nullopt;
    if (!address) return enter(nullptr);
    contents_ = Contents(snapshot_, *address, type().element->size);
    at_ = {{}, type().element};
  }

  void enter_field(const std::string& name) {
    if (type().kind == Type::pointer) dereference();
    if (type().kind == Type::variants) enter(contents_.variant(type(), at_.offset));
    if (!enter_named(name)) enter_numbered(name);
  }

  Found error_number() {
    if (type().kind != Type::outcome) return {};
    const auto error =
        std::ranges::find_if(type().members, [](const Member& each) { return each.tag.has_value(); });
    if (error == type().members.end()) return {};
    if (!contents_.failure(type(), at_.offset)) return {.integer = 0, .type = error->type};
    enter(&*error);
    const Found found = read();
    return found.integer == 0 ? Found() : found; // The runtime couldn't find it.
  }

  Found read() {
    if (type().kind == Type::string_reference) dereference();
    auto text = contents_.text(type(), at_.offset);
    if (type().kind == Type::outcome) {
      text = contents_.bytes_read(type(), at_.offset);
      enter(&type().members.front());
      if (!text) text = contents_.text(type(), at_.offset);
    }
    Found found = read_number();
    if (text) set_text(found, *text);
    if (const Member* chosen =
            type().kind == Type::variants ? contents_.variant(type(), at_.offset) : nullptr)
      found.variant = chosen->name;
    return found;
  }

private:
  const Type& type() const { return *at_.type; }

  Found read_number() const {
    const auto bits = at_.bit_count ? contents_.bit_field(at_, 0) : std::nullopt;
    if (bits) return scalar_in(type(), {reinterpret_cast<const char*>(&*bits), type().size});
    const bool is_scalar = !at_.bit_count && !type().is_aggregate() && type().kind != Type::unknown;
    const auto bytes = is_scalar ? contents_.bytes(type(), at_.offset) : std::nullopt;
    return bytes ? scalar_in(type(), *bytes) : Found{.type = &type()};
  }

  void enter(const Member* member) {
    const uint32_t start = at_.offset;
    at_ = member ? *member : Member{{}, &unknown_type()};
    at_.offset += start;
  }

  /// Also in base classes and anonymous members.
  bool enter_named(const std::string& name) {
    const Member whole = at_;
    for (const bool is_direct : {true, false})
      for (const Member& member : whole.type->members) {
        enter(&member);
        if (is_direct ? member.name == name : member.name.empty() && enter_named(name)) return true;
        at_ = whole;
      }
    return false;
  }

  void enter_numbered(const std::string& name) {
    for (size_t i = 0; i < type().members.size(); i++)
      if (name == std::to_string(i)) return enter(&type().members[i]);
    enter(nullptr);
  }

  const Snapshot& snapshot_;
  Contents contents_;
  Member at_; ///< Its offset counts from the start of `contents_`.
};

const Value* value_named(const Layout& layout, const std::string& name) {
  const auto found = std::ranges::find(layout.values, name, &Value::name);
  return found == layout.values.end() ? nullptr : &*found;
}

/// `before` is how many to pass over, and counts down.
bool is_next_wanted(const Spec& spec, const Type* type, uint32_t& before) {
  return (spec.kind != Spec::real_argument || (type && type->is_real())) && before-- == 0;
}

Found look_in(const Value* value, const Operand& operand, const Snapshot& snapshot) {
  if (!value) return {};
  Cursor cursor(snapshot, *value);
  if (operand.is_errno) return cursor.error_number();
  for (const std::string& field : operand.fields) cursor.enter_field(field);
  if (operand.is_dereferenced) cursor.dereference();
  return cursor.read();
}

Found find_operand(const Operand& operand, const Layout& layout, const Snapshot& snapshot) {
  if (layout.values.empty()) return {};
  if (operand.is_of_result()) return look_in(layout.values.data(), operand, snapshot);
  if (!operand.spec) return look_in(value_named(layout, operand.name), operand, snapshot);
  if (layout.values.front().name.starts_with('@'))
    return look_in(value_named(layout, operand.spec->value_name()), operand, snapshot);

  uint32_t before = operand.spec->number - 1;
  for (const Value& value : layout.values)
    if (is_next_wanted(*operand.spec, value.type, before)) return look_in(&value, operand, snapshot);
  if (operand.is_dereferenced || !operand.fields.empty()) return {};
  for (std::string_view rest = snapshot.format_arguments(); !rest.empty();) {
    const FormatArgument argument = take_format_argument(rest);
    if (!is_next_wanted(*operand.spec, argument.type, before)) continue;
    Found found = argument.type ? scalar_in(*argument.type, argument.bytes) : Found();
    if (argument.text) set_text(found, *argument.text);
    return found;
  }
  return {};
}

} // namespace

Found look_up(const Operand& operand, const Layout& layout, const Snapshot& snapshot) {
  Found found = find_operand(operand, layout, snapshot);
  if (!found.integer || !operand.spec) return found;
  // A format, as in `arg1/i32`, says how to read the number.
  const Type& asked = operand.spec->type(layout.word_size);
  const bool is_signed = asked.kind == Type::signed_integer || asked.kind == Type::number_or_address;
  if (operand.spec->bits != 0 || asked.kind != Type::number_or_address)
    set_integer(found, *found.integer, std::min(asked.size, found.size), is_signed);
  return found;
}

} // namespace tracer::values
