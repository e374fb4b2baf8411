#include "arch/common/patcher.h"

#include "arch/aarch64/host/patcher.h"
#include "arch/arm/host/patcher.h"
#include "arch/x86_64/host/patcher.h"
#include "utils/error.h"

namespace tracer::arch {

std::unique_ptr<Patcher> Patcher::of(const binary::ElfFile& file) {
  switch (file.machine()) {
  case binary::Machine::x86_64: return std::make_unique<x86_64::Patcher>();
  case binary::Machine::arm: return std::make_unique<arm::Patcher>();
  case binary::Machine::aarch64: return std::make_unique<aarch64::Patcher>();
  case binary::Machine::other: break;
  }
  fail("{} is for a machine whose code tracer can't patch", file.path());
}

} // namespace tracer::arch
