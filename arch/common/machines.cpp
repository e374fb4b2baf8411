// Picks the code of arch/ISA/host/ for a machine.
#include "arch/aarch64/host/isa.h"
#include "arch/aarch64/host/value_rules.h"
#include "arch/arm/host/isa.h"
#include "arch/arm/host/value_rules.h"
#include "arch/common/patchers.h"
#include "arch/x86_64/host/isa.h"
#include "arch/x86_64/host/value_rules.h"
#include "utils/error.h"

namespace tracer::arch {

std::unique_ptr<InstructionSet> InstructionSet::of(const binary::ElfFile& file) {
  switch (file.machine()) {
  case binary::Machine::x86_64: return std::make_unique<x86_64::Isa>();
  case binary::Machine::arm: return std::make_unique<arm::Isa>();
  case binary::Machine::aarch64: return std::make_unique<aarch64::Isa>(file);
  case binary::Machine::other: break;
  }
  fail("{} is for an unsupported machine: tracer knows x86-64, 32-bit ARM and AArch64", file.path());
}

std::unique_ptr<Patcher> Patcher::of(const binary::ElfFile& file) {
  switch (file.machine()) {
  case binary::Machine::x86_64: return std::make_unique<x86_64::Patcher>();
  case binary::Machine::arm: return std::make_unique<arm::Patcher>();
  case binary::Machine::aarch64: return std::make_unique<aarch64::Patcher>();
  case binary::Machine::other: break;
  }
  fail("{} is for a machine whose code tracer can't patch", file.path());
}

std::unique_ptr<ValueRules> ValueRules::of(binary::Machine machine, bool is_soft_float) {
  switch (machine) {
  case binary::Machine::x86_64: return std::make_unique<x86_64::Rules>();
  case binary::Machine::arm: return std::make_unique<arm::Rules>(is_soft_float);
  case binary::Machine::aarch64: return std::make_unique<aarch64::Rules>();
  case binary::Machine::other: break;
  }
  fail("values can't be recorded on this kind of machine");
}

} // namespace tracer::arch
