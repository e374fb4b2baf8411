// Decides which functions get detours: see abi/detour.h.
#pragma once

#include "arch/patch_plan.h"
#include "recorder/modules/address_space.h"

#include <map>

namespace tracer::recorder {

class DetourPolicy {
public:
  explicit DetourPolicy(bool records_values) : records_values_(records_values) {}

  /// Returns false if the module may then still take memory away unseen, while values are read from that.
  bool add_detours(arch::PatchPlan& plan, const LoadedModule& loaded, AddressSpace& space);
  /// That runtime has no stand-ins but those in abi/stand_ins.h, and trusts no page.
  static void add_detours_for_injected(arch::PatchPlan& plan, const LoadedModule& loaded);

private:
  bool watch_memory(arch::PatchPlan& plan, const LoadedModule& loaded);

  bool records_values_;
  std::map<const Module*, bool> takes_memory_unseen_;
};

} // namespace tracer::recorder
