// "Parameter passing" in the Procedure Call Standard for the Arm Architecture, and its VFP variant.
#include "arch/arm/host/value_rules.h"

namespace tracer::arch::arm {
namespace {

constexpr unsigned general_count = 4;
constexpr unsigned single_count = 16;

class Aapcs final : public Placer {
public:
  explicit Aapcs(bool uses_vfp) : uses_vfp_(uses_vfp) {}

  std::optional<values::Value> result(const Type& type) override {
    if (type.kind == Type::unknown) return std::nullopt;
    if (vfp_parts(type)) return Aapcs(true).argument(type);
    const uint32_t most = type.is_aggregate() && type.kind != Type::vector ? 4 : 16;
    if (type.size <= most && !type.is_passed_by_address) return value_at(type, r(0), type.size);
    return in_general_registers({&type, {}, true}, 4, 4);
  }

  std::optional<values::Value> argument(const Type& type) override {
    if (type.is_passed_by_address) return in_general_registers({&type, {}, true}, 4, 4);
    // gcc gives a register to an empty C++ class, and clang before version 21 doesn't.
    if (type.kind == Type::unknown || (type.is_aggregate() && type.size == 1 && type.members.empty()))
      return std::nullopt;
    const uint32_t alignment = std::clamp(natural_alignment(type), 4U, 8U);
    const auto parts = vfp_parts(type);
    if (!parts) return in_general_registers({&type}, type.size, alignment);

    // A float may fill the gap that a double has left.
    const unsigned stride = parts->part_size / 4;
    const unsigned count = type.size / 4;
    for (unsigned first = 0; first + count <= single_count; first += stride) {
      const uint32_t wanted = ((1U << count) - 1) << first;
      if ((singles_taken_ & wanted) != 0) continue;
      singles_taken_ |= wanted;
      return value_at(type, s(first), type.size);
    }
    singles_taken_ = UINT32_MAX;
    return value_at(type, push(type.size, alignment), type.size);
  }

private:
  std::optional<Homogeneous> vfp_parts(const Type& type) const {
    const auto parts = uses_vfp_ && !type.is_passed_by_address ? as_homogeneous(type) : std::nullopt;
    return parts && parts->part_size >= 4 ? parts : std::nullopt;
  }

  /// What doesn't fit goes on the stack: only the rest of it, if the stack is still empty.
  values::Value in_general_registers(values::Value value, uint32_t size, uint32_t alignment) {
    const unsigned first = std::min(next_general_ + (alignment == 8 ? next_general_ % 2 : 0), general_count);
    const uint32_t room = 4 * (general_count - first);
    const uint32_t in_registers = size <= room ? size : has_pushed() ? 0 : room;
    next_general_ = first + (size + 3) / 4;
    value.put(0, r(first), in_registers);
    if (in_registers < size)
      value.put(in_registers, push(size - in_registers, alignment), size - in_registers);
    return value;
  }

  bool uses_vfp_;
  unsigned next_general_ = 0;
  uint32_t singles_taken_ = 0;
};

} // namespace

std::unique_ptr<Placer> Rules::start_call(bool is_variadic) const {
  return std::make_unique<Aapcs>(!is_variadic && !is_soft_float_);
}

std::span<const RegisterGroup> Rules::registers() const {
  static constexpr RegisterGroup groups[] = {
      {"r", 0, 13, r(0), 4}, {"", lr, 1, r(lr), 4}, {"s", 64, 32, s(0), 4}, {"d", 256, 16, s(0), 8}};
  return groups;
}

/// `__gnu_mcount_nc` takes the link register that was pushed for it.
uint32_t Rules::popped_by_hook(const Instruction& previous) const {
  const auto stores = std::ranges::count(previous.operations, Operation::store, &Operation::kind);
  return stores == 1 && previous.operations.back().subject == lr && bit(previous.writes, sp) ? 4 : 0;
}

} // namespace tracer::arch::arm
