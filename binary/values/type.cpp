#include "binary/values/type.h"

#include <algorithm>

namespace tracer::values {
namespace {

void add_leaves(Member part, std::vector<Member>& leaves) {
  const Type& type = *part.type;
  if (!type.is_aggregate() || type.kind == Type::vector) return leaves.push_back(part);
  const auto add = [&](Member member) {
    member.offset += part.offset;
    add_leaves(member, leaves);
  };
  if (type.tag) add(*type.tag);
  std::ranges::for_each(type.members, add);
}

Type cxx_string(uint32_t word) {
  return {.kind = Type::record,
          .size = 2 * word,
          .alignment = word,
          .is_passed_by_address = true,
          .string = CountedString{0, word}};
}

Type reference_to(const Type& string) {
  const uint32_t word = string.alignment;
  return {.kind = Type::string_reference, .size = word, .alignment = word, .element = &string};
}

} // namespace

bool Member::fits_in(const Type& whole) const {
  const uint64_t size = bit_count ? (first_bit + bit_count + 7) / 8 : type->size;
  return type->kind != Type::unknown && offset + size <= whole.size;
}

const Type& scalar_type(Type::Kind kind, uint32_t size) {
  static const std::vector<Type> types = [] {
    std::vector<Type> all;
    for (uint8_t each = 0; each < Type::kind_count; each++)
      for (uint32_t bytes = 0; bytes <= max_scalar_size; bytes++)
        all.push_back({.kind = Type::Kind{each}, .size = bytes, .alignment = std::max(bytes, 1U)});
    return all;
  }();
  return size > max_scalar_size ? types.front() : types[kind * (max_scalar_size + 1) + size];
}

const Type& cxx_string_type(uint32_t word_size) {
  static const Type types[] = {cxx_string(4), cxx_string(8)};
  return types[word_size / 8];
}

const Type& cxx_string_reference_type(uint32_t word_size) {
  static const Type types[] = {reference_to(cxx_string_type(4)), reference_to(cxx_string_type(8))};
  return types[word_size / 8];
}

std::vector<Member> leaves_of(const Type& type) {
  std::vector<Member> leaves;
  add_leaves({{}, &type}, leaves);
  return leaves;
}

} // namespace tracer::values
