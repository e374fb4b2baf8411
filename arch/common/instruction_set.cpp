#include "arch/common/instruction_set.h"

#include "arch/aarch64/host/isa.h"
#include "arch/arm/host/isa.h"
#include "arch/x86_64/host/isa.h"
#include "utils/error.h"

namespace tracer::arch {

std::unique_ptr<InstructionSet> InstructionSet::of(const binary::ElfFile& file) {
  switch (file.machine()) {
  case binary::Machine::x86_64: return std::make_unique<x86_64::Isa>();
  case binary::Machine::arm: return std::make_unique<arm::Isa>();
  case binary::Machine::aarch64: return std::make_unique<aarch64::Isa>();
  case binary::Machine::other: break;
  }
  fail("{} is for an unsupported machine: tracer knows x86-64, 32-bit ARM and AArch64", file.path());
}

} // namespace tracer::arch
