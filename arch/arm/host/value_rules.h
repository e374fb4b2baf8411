#pragma once

#include "arch/arm/host/isa.h"
#include "arch/common/value_rules.h"

namespace tracer::arch::arm {

constexpr Place r(unsigned number) { return {Place::general, static_cast<int32_t>(4 * number)}; }
/// Two of these make a d register, and four a q register.
constexpr Place s(unsigned number) { return {Place::vector, static_cast<int32_t>(4 * number)}; }

class Rules final : public ValueRules {
public:
  explicit Rules(bool is_soft_float) : is_soft_float_(is_soft_float) {}

  std::unique_ptr<Placer> start_call(bool is_variadic) const override;
  std::span<const RegisterGroup> registers() const override;
  Span vector_arguments() const override { return {s(0), is_soft_float_ ? 0 : 16U * 4}; }
  bool is_kept_by_calls(Place byte) const override {
    return !is_soft_float_ && byte >= s(16) && byte < s(32);
  }
  Place real_result(uint32_t number, uint32_t size) const override {
    return is_soft_float_ ? Place() : s(0) + number * size;
  }
  DataFlow data_flow(Bytes code, const Instruction& instruction) override;
  uint32_t popped_by_hook(const Instruction& previous) const override;

private:
  bool is_soft_float_;
  Disassembler arm_{Disassembler::Mode::arm};
  Disassembler thumb_{Disassembler::Mode::thumb};
};

} // namespace tracer::arch::arm
