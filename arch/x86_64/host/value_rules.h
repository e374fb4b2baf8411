#pragma once

#include "arch/common/value_rules.h"
#include "arch/x86_64/host/isa.h"

namespace tracer::arch::x86_64 {

constexpr uint32_t dwarf_xmm0 = 17;

constexpr Place place_of(Register number) { return {Place::general, 8 * number}; }
// Where FXSAVE puts them.
constexpr Place st0{Place::vector, 32};
constexpr Place xmm(unsigned number) { return {Place::vector, static_cast<int32_t>(160 + 16 * number)}; }

class Rules final : public ValueRules {
public:
  std::unique_ptr<Placer> start_call(bool is_variadic) const override;
  std::span<const RegisterGroup> registers() const override;
  Span vector_arguments() const override { return {xmm(0), 8 * 16}; }
  bool is_kept_by_calls(Place /*vector_byte*/) const override { return false; }
  Place real_result(uint32_t number, uint32_t /*size*/) const override { return xmm(number); }
  DataFlow data_flow(Bytes code, const Instruction& instruction) override;

private:
  Disassembler disassembler_{Disassembler::Mode::x86_64};
};

} // namespace tracer::arch::x86_64
