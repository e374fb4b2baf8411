#include "trace/value_layouts.h"

#include "trace/decoding.h"
#include "utils/error.h"

namespace tracer::trace {
namespace {

using values::Member;
using values::Place;
using values::Type;

constexpr size_t max_descriptions = 1 << 20; ///< Of types, and of layouts.
constexpr uint64_t max_weight = 1 << 22;
constexpr uint32_t max_type_depth = 128;
constexpr uint64_t max_steps = 4096;
constexpr uint64_t max_values = 1024;

template <typename Number>
Number get_number(ByteReader& in) {
  return static_cast<Number>(get_at_most(in, std::numeric_limits<std::make_unsigned_t<Number>>::max()));
}

bool get_flag(ByteReader& in) { return get_at_most(in, 1) != 0; }

/// Each item takes at least a byte.
uint64_t get_count(ByteReader& in) { return get_at_most(in, in.remaining()); }

bool is_integer(const Type& type) {
  return type.kind == Type::signed_integer || type.kind == Type::unsigned_integer ||
         type.kind == Type::hexadecimal;
}

bool is_printable(const Type& type) {
  const auto fits = [&](const Member& member) { return member.fits_in(type); };
  if (!std::ranges::all_of(type.members, fits) || (type.tag && !fits(*type.tag))) return false;
  if (type.size > values::max_value_size && !type.members.empty()) return false;
  if (type.string && std::max(type.string->pointer_offset, type.string->length_offset) > type.size)
    return false;
  if ((type.kind == Type::outcome || type.kind == Type::optional_argument) && type.members.empty())
    return false;
  if (type.is_aggregate()) return type.size < values::max_type_size;
  if (type.kind >= Type::kind_count) return false;
  if (type.kind == Type::enumeration && !(type.element && is_integer(*type.element))) return false;
  if (type.kind == Type::string_reference && !(type.element && type.element->string)) return false;
  return type.size <= values::max_scalar_size && std::has_single_bit(type.size);
}

abi::Step get_step(ByteReader& in) {
  const auto variable = [&] { return static_cast<uint8_t>(get_at_most(in, abi::variable_count - 1)); };
  return {.source = abi::Source(get_at_most(in, static_cast<uint8_t>(abi::Source::limit_length))),
          .size = get_number<uint8_t>(in),
          .pointer = variable(),
          .target = variable(),
          .offset = get_number<int32_t>(in)};
}

Place get_place(ByteReader& in) {
  return {.space = Place::Space(get_at_most(in, Place::error_number)),
          .index = get_number<int32_t>(in),
          .is_lowest_bit = get_flag(in)};
}

} // namespace

const ValueLayouts::TypeEntry& ValueLayouts::read_type_id(ByteReader& in) const {
  static const TypeEntry unknown;
  const auto found = types_.find(in.varint());
  return found == types_.end() ? unknown : found->second;
}

/// A type can only name those before it, so none holds itself.
const Type* ValueLayouts::read_part(ByteReader& in, TypeEntry& whole) const {
  const TypeEntry& part = read_type_id(in);
  whole.weight += part.weight;
  whole.depth = std::max(whole.depth, part.depth + 1);
  return &part.type;
}

Member ValueLayouts::read_member(ByteReader& in, TypeEntry& whole) const {
  Member member{.name = get_text(in),
                .type = read_part(in, whole),
                .offset = get_number<uint32_t>(in),
                .first_bit = static_cast<uint8_t>(get_at_most(in, 7)),
                .bit_count = static_cast<uint8_t>(get_at_most(in, 64))};
  if (get_flag(in)) member.tag = in.varint();
  return member;
}

void ValueLayouts::add(ValueType record) {
  if (descriptions_.size() == max_descriptions) fail("there are more than {} types", max_descriptions);
  ByteReader in(as_bytes(descriptions_.emplace_back(std::move(record.description))), "a value's type");
  TypeEntry entry;
  Type& type = entry.type;
  type.kind = Type::Kind{get_number<uint8_t>(in)};
  type.size = get_number<uint32_t>(in);
  if (get_flag(in)) type.element = read_part(in, entry);
  if (get_flag(in)) type.string = {get_number<uint32_t>(in), get_number<uint32_t>(in)};
  if (get_flag(in)) type.tag = read_member(in, entry);
  for (uint64_t count = get_count(in); count > 0; --count) type.members.push_back(read_member(in, entry));
  for (uint64_t count = get_count(in); count > 0; --count)
    type.enumerators.push_back({get_text(in), in.varint()});
  if (type.string && !in.at_end())
    type.string->third = values::CountedString::Third(get_at_most(in, values::CountedString::capacity));
  entry.weight += type.enumerators.size();
  if (entry.weight <= max_weight && entry.depth <= max_type_depth && is_printable(type))
    types_.try_emplace(record.id, std::move(entry));
}

void ValueLayouts::add(const ValueLayout& record) {
  if (layouts_.size() == max_descriptions) fail("there are more than {} layouts of values", max_descriptions);
  ByteReader in(as_bytes(record.description), "a layout of values");
  values::Layout layout{.word_size = get_number<uint8_t>(in), .is_variadic = get_flag(in)};
  if (layout.word_size != 4 && layout.word_size != 8) in.fail_here("a word has neither 4 nor 8 bytes");
  for (uint64_t count = get_at_most(in, max_steps); count > 0; --count) layout.steps.push_back(get_step(in));
  uint64_t weight = 0;
  bool has_names = true;
  for (uint64_t count = get_count(in); count > 0; --count) {
    const TypeEntry& entry = read_type_id(in);
    weight += entry.weight;
    if (weight > max_weight || layout.values.size() == max_values) {
      layout.is_variadic = true; // So the rest show as "...".
      has_names = false;
      break;
    }
    values::Value value{.type = &entry.type, .is_indirect = get_flag(in)};
    value.bytes.resize(static_cast<size_t>(get_at_most(in, values::max_value_size)));
    for (Place& place : value.bytes) place = get_place(in);
    layout.values.push_back(entry.type.kind == Type::unknown ? values::Value() : std::move(value));
  }
  if (has_names && !in.at_end())
    for (values::Value& value : layout.values) value.name = get_text(in);
  has_polls_ |= layout.has_future() && layout.steps.front().target == abi::result_address_variable;
  layouts_.try_emplace(record.id, std::move(layout));
}

const values::Layout* ValueLayouts::find(uint64_t id) const {
  const auto found = layouts_.find(id);
  return found == layouts_.end() ? nullptr : &found->second;
}

} // namespace tracer::trace
