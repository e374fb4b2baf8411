// "Parameter passing" in the Procedure Call Standard for the Arm 64-bit Architecture.
#include "arch/aarch64/host/value_rules.h"

namespace tracer::arch::aarch64 {
namespace {

constexpr unsigned register_count = 8;

class Aapcs64 final : public Placer {
public:
  std::optional<values::Value> result(const Type& type) override {
    return is_indirect(type) ? value_at(type, x(x8), 8, true) : Aapcs64().argument(type);
  }

  std::optional<values::Value> argument(const Type& type) override {
    if (type.kind == Type::unknown) return std::nullopt;
    if (is_indirect(type)) return value_at(type, in_general_registers(8, 8), 8, true);
    const uint32_t alignment = std::clamp(natural_alignment(type), 8U, 16U);
    const auto parts = as_homogeneous(type);
    if (!parts) return value_at(type, in_general_registers(type.size, alignment), type.size);

    if (next_vector_ + parts->count > register_count) {
      next_vector_ = register_count;
      return value_at(type, push(type.size, alignment), type.size);
    }
    values::Value value{&type};
    for (uint32_t i = 0; i < parts->count; i++)
      value.put(i * parts->part_size, v(next_vector_++), parts->part_size);
    return value;
  }

private:
  static bool is_indirect(const Type& type) {
    return type.is_passed_by_address || (type.size > 16 && !as_homogeneous(type));
  }

  /// Or on the stack, if it doesn't fit as a whole.
  Place in_general_registers(uint32_t size, uint32_t alignment) {
    const unsigned first = next_general_ + (alignment == 16 ? next_general_ % 2 : 0);
    next_general_ = first + (size + 7) / 8;
    return next_general_ <= register_count ? x(first) : push(size, alignment);
  }

  unsigned next_general_ = 0;
  unsigned next_vector_ = 0;
};

} // namespace

std::unique_ptr<Placer> Rules::start_call(bool /*is_variadic*/) const { return std::make_unique<Aapcs64>(); }

std::span<const RegisterGroup> Rules::registers() const {
  static constexpr RegisterGroup groups[] = {{"x", 0, 31, x(0), 8},  {"w", 0, 31, x(0), 8},
                                             {"", 64, 32, v(0), 16}, {"v", 64, 8, v(0), 16},
                                             {"d", 64, 8, v(0), 16}, {"s", 64, 8, v(0), 16}};
  return groups;
}

} // namespace tracer::arch::aarch64
