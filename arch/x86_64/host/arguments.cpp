// "Parameter Passing" in the System V ABI for x86-64.
#include "arch/x86_64/host/value_rules.h"

#include <array>

namespace tracer::arch::x86_64 {
namespace {

/// Of each eight bytes. Where two fields share them, the later class wins.
enum class Class : uint8_t { none, sse_up, sse, integer, x87, memory };
using Classes = std::array<Class, 2>;

constexpr Classes in_memory{Class::memory, Class::memory};

/// Nothing for a wide vector: whether it travels in a register depends on the compiler's flags.
std::optional<Classes> classify(const Type& type) {
  const std::vector<values::Member> leaves = leaves_of(type);
  if (type.kind == Type::unknown || (leaves.size() == 1 && leaves[0].type->kind == Type::vector &&
                                     leaves[0].type->size != 8 && leaves[0].type->size != 16))
    return std::nullopt;
  if (type.size > 16) return in_memory;
  Classes classes{};
  for (const values::Member& leaf : leaves) {
    const Type& part = *leaf.type;
    if (!leaf.bit_count && leaf.offset % part.alignment != 0) return in_memory;
    if (part.kind == Type::x87_real) return leaves.size() == 1 ? Classes{Class::x87, Class::x87} : in_memory;
    const bool is_sse = part.kind == Type::real || part.kind == Type::vector;
    Class& first = classes[leaf.offset / 8];
    first = std::max(first, is_sse ? Class::sse : Class::integer);
    if (part.size == 16) classes[1] = std::max(classes[1], is_sse ? Class::sse_up : Class::integer);
  }
  if (classes[1] == Class::sse_up && classes[0] != Class::sse) classes[1] = Class::sse;
  return classes;
}

class Registers {
public:
  explicit Registers(std::vector<Register> integers) : integers_(std::move(integers)) {}

  std::optional<values::Value> take(const Type& type, const Classes& classes, bool is_indirect = false) {
    const auto count = [&](Class kind) { return static_cast<size_t>(std::ranges::count(classes, kind)); };
    if (classes[0] >= Class::x87 || next_integer_ + count(Class::integer) > integers_.size() ||
        next_vector_ + count(Class::sse) > 8)
      return std::nullopt;
    values::Value value{&type, {}, is_indirect};
    for (const uint32_t i : {0, 1}) {
      if (classes[i] == Class::integer) value.put(8 * i, place_of(integers_[next_integer_++]), 8);
      if (classes[i] == Class::sse) value.put(8 * i, xmm(next_vector_++), 8);
      if (classes[i] == Class::sse_up) value.put(8 * i, xmm(next_vector_ - 1) + 8, 8);
    }
    return value;
  }

private:
  std::vector<Register> integers_;
  unsigned next_integer_ = 0;
  unsigned next_vector_ = 0;
};

class SystemV final : public Placer {
public:
  std::optional<values::Value> result(const Type& type) override {
    const auto classes = type.is_passed_by_address ? in_memory : classify(type);
    if (!classes) return std::nullopt;
    if (classes == in_memory) return by_address(type);
    if (classes->front() == Class::x87) return value_at(type, st0, 10);
    return Registers({rax, rdx}).take(type, *classes);
  }

  std::optional<values::Value> argument(const Type& type) override {
    if (type.is_passed_by_address) return by_address(type);
    const auto classes = classify(type);
    if (!classes) return std::nullopt;
    if (auto value = arguments_.take(type, *classes)) return value;
    // Until version 18, clang and gcc disagree about an __int128 that doesn't fit the registers.
    if (type.size == 16 && !type.is_aggregate() && !type.is_real()) return std::nullopt;
    return value_at(type, push(type.size, std::max(type.alignment, 8U)), type.size);
  }

private:
  values::Value by_address(const Type& type) {
    const auto in_register = arguments_.take(type, {Class::integer}, true);
    return in_register ? *in_register : value_at(type, push(8, 8), 8, true);
  }

  Registers arguments_{{rdi, rsi, rdx, rcx, r8, r9}};
};

constexpr RegisterGroup named(std::string_view name, Register number) {
  return {name, number, 1, place_of(number), 8};
}

} // namespace

std::unique_ptr<Placer> Rules::start_call(bool /*is_variadic*/) const { return std::make_unique<SystemV>(); }

std::span<const RegisterGroup> Rules::registers() const {
  static constexpr RegisterGroup groups[] = {{"", rax, 16, place_of(rax), 8},
                                             named("rdi", rdi),
                                             named("rsi", rsi),
                                             named("rdx", rdx),
                                             named("rcx", rcx),
                                             named("r8", r8),
                                             named("r9", r9),
                                             {"xmm", dwarf_xmm0, 16, xmm(0), 16}};
  return groups;
}

} // namespace tracer::arch::x86_64
