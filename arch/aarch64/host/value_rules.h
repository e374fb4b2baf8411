#pragma once

#include "arch/aarch64/host/isa.h"
#include "arch/common/value_rules.h"

namespace tracer::arch::aarch64 {

constexpr Place x(unsigned number) { return {Place::general, static_cast<int32_t>(8 * number)}; }
constexpr Place v(unsigned number) { return {Place::vector, static_cast<int32_t>(16 * number)}; }

class Rules final : public ValueRules {
public:
  std::unique_ptr<Placer> start_call(bool is_variadic) const override;
  std::span<const RegisterGroup> registers() const override;
  Span vector_arguments() const override { return {v(0), 8 * 16}; }
  bool is_kept_by_calls(Place byte) const override {
    return byte >= v(8) && byte < v(16) && byte.index % 16 < 8;
  }
  Place real_result(uint32_t number, uint32_t /*size*/) const override { return v(number); }
  DataFlow data_flow(Bytes code, const Instruction& instruction) override;
};

} // namespace tracer::arch::aarch64
