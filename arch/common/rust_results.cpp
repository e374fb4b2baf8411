// rustc returns a type of one or two scalars as LLVM does any such pair, if it fits two words. It returns any
// other type as one integer if it fits a word, and through memory if it doesn't.
#include "arch/common/rust_results.h"

#include <set>

namespace tracer::arch {
namespace {

struct Scalar {
  uint32_t offset;
  uint32_t size;
  bool is_real;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted <=>
  auto operator<=>(const Scalar&) const = default;
};

template <typename Test>
bool has_part(const Type& type, Test test) {
  return test(type) ||
         std::ranges::any_of(type.members, [&](const auto& member) { return has_part(*member.type, test); });
}

/// A struct with one field is passed as that field is, unless it is `repr(C)`. Pointers are taken to be
/// wrapped by the standard library, whose wrappers aren't.
bool has_doubtful_wrapper(const Type& type, bool is_variant = false) {
  const auto is_pointer = [](const values::Member& leaf) { return leaf.type->kind == Type::pointer; };
  if (!is_variant && type.kind == Type::record && type.members.size() == 1)
    return std::ranges::none_of(leaves_of(type), is_pointer);
  return type.kind == Type::overlay || std::ranges::any_of(type.members, [&](const values::Member& member) {
           return has_doubtful_wrapper(*member.type, type.kind == Type::variants);
         });
}

} // namespace

std::optional<values::Value> place_rust_result(const Type& type, const ValueRules& rules,
                                               uint32_t word_size) {
  const values::Value indirect{&type, {}, true};
  if (type.kind == Type::unknown ||
      has_part(type, [](const Type& part) { return part.kind == Type::vector; }))
    return std::nullopt;
  if (type.size > 2 * word_size) return indirect;

  std::set<Scalar> scalars;
  uint32_t alignment = 1;
  for (const values::Member& leaf : leaves_of(type)) {
    scalars.insert({leaf.offset, leaf.type->size, leaf.type->is_real()});
    alignment = std::max(alignment, leaf.type->alignment);
  }
  if (scalars.empty()) return std::nullopt;
  const Scalar& first = *scalars.begin();
  const Scalar& last = *scalars.rbegin();
  const values::Value as_integer = value_at(type, {Place::general, 0}, type.size);
  const bool is_array = has_part(type, [](const Type& part) { return part.kind == Type::array; });
  if (scalars.size() > 2 || is_array || alignment != type.alignment ||
      (scalars.size() == 2 && last.offset < first.offset + first.size))
    return type.size <= word_size ? as_integer : indirect;

  const bool is_word = scalars.size() == 1 && !first.is_real && type.size <= word_size;
  if (is_word) return as_integer;
  if (has_doubtful_wrapper(type)) return std::nullopt;
  values::Value value{&type};
  uint32_t integer_bytes = 0;
  uint32_t reals = 0;
  for (const Scalar& scalar : scalars) {
    const Place place = scalar.is_real ? rules.real_result(reals++, scalar.size)
                                       : Place{Place::general, static_cast<int32_t>(integer_bytes)};
    if (!scalar.is_real) integer_bytes += std::max(scalar.size, word_size);
    value.put(scalar.offset, place, scalar.size);
  }
  return value;
}

} // namespace tracer::arch
