// Does for the injected runtime what the dynamic linker does for the preloaded one: see abi/stand_ins.h.
#pragma once

#include "recorder/modules/address_space.h"
#include "recorder/modules/answer.h"
#include "recorder/modules/runtime_entries.h"

namespace tracer::recorder {

class StandIns {
public:
  StandIns(std::string runtime_path, bool is_emulated)
      : path_(std::move(runtime_path)), is_emulated_(is_emulated) {}

  const binary::ElfFile& runtime();

  /// Fails if one that stubs depend on can't be made.
  void add_detours(arch::PatchPlan& plan, const LoadedModule& loaded, AddressSpace& space,
                   RuntimeEntries entries);
  /// Before those detours are written.
  static void order_originals(Answer& answer, const LoadedModule& loaded, AddressSpace& space,
                              const arch::Patches& patches);
  /// After that. A static program has no other way to its unwinder, so those detours stay.
  static void order_lasting_detours(Answer& answer, const LoadedModule& loaded);
  /// Keeps the module's unwinder finding the stubs once we have detached.
  void order_parting_slots(Answer& answer, const LoadedModule& loaded, RuntimeEntries entries);

private:
  std::string path_;
  bool is_emulated_;
  std::optional<binary::ElfFile> runtime_;
};

} // namespace tracer::recorder
