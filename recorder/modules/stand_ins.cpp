#include "recorder/modules/stand_ins.h"

#include "abi/injection.h"
#include "abi/stand_ins.h"
#include "arch/common/instruction_set.h"
#include "binary/hooks.h"
#include "utils/error.h"

#include <algorithm>

namespace tracer::recorder {
namespace {

using abi::StandIn;

/// Before glibc 2.34, `dlopen` is in a library of its own.
bool has_originals(const Module& module) {
  return module.file().is_static() || module.file().exports_symbol("__libc_start_main") ||
         module.file().dynamic().soname.starts_with("libdl.so");
}

/// As `dlmopen` loads, and a static program's `dlopen`. Only its hooks get detours.
bool is_second_c_library(const LoadedModule& loaded, AddressSpace& space) {
  return std::ranges::any_of(space.modules(), [&](const LoadedModule& other) {
    const bool is_copy = other.module == loaded.module && other.area.size() != 0;
    return other.addresses != loaded.addresses && (is_copy || other.module->file().is_static());
  });
}

void add_change(Answer& answer, const abi::CodeChange& change) {
  answer.add(abi::OrderKind::note_change, {}, {reinterpret_cast<const uint8_t*>(&change), sizeof change});
}

} // namespace

const binary::ElfFile& StandIns::runtime() { return runtime_ ? *runtime_ : runtime_.emplace(path_); }

void StandIns::add_detours(arch::PatchPlan& plan, const LoadedModule& loaded, AddressSpace& space,
                           RuntimeEntries entries) {
  if (!has_originals(*loaded.module)) return;
  const bool is_second = is_second_c_library(loaded, space);
  for (const auto& [name, use] : abi::stand_ins) {
    if (use == StandIn::only_called || (use == StandIn::from_start && entries.is_attached) ||
        (use == StandIn::emulated && !is_emulated_) || (is_second && !binary::hook_named(name)))
      continue;
    const auto original = loaded.module->file().linked_function(name);
    const auto stand_in = runtime().exported_function(name);
    if (!original || !stand_in) continue;
    const bool is_made = plan.add_detour({*original, {.handler = entries.injected_at + stand_in->address}});
    if (!is_made && (use == StandIn::finds_stubs || binary::hook_named(name)))
      fail("{} in {} can't be patched, and the runtime needs that", std::string_view(name),
           loaded.module->path());
  }
}

void StandIns::order_originals(Answer& answer, const LoadedModule& loaded, AddressSpace& space,
                               const arch::Patches& patches) {
  if (!has_originals(*loaded.module) || is_second_c_library(loaded, space)) return;
  for (uint32_t i = 0; i < abi::stand_in_count; i++) {
    const auto function = loaded.module->file().linked_function(abi::stand_ins[i].name);
    if (!function) continue;
    if (const auto moved = patches.originals.find(function->address); moved != patches.originals.end())
      answer.add(abi::OrderKind::set_original, {i, moved->second});
    else if (abi::stand_ins[i].use == StandIn::only_called)
      answer.add(abi::OrderKind::set_original, {i, arch::entry_of(*function) + loaded.bias});
  }
}

void StandIns::order_lasting_detours(Answer& answer, const LoadedModule& loaded) {
  const binary::ElfFile& file = loaded.module->file();
  for (const auto& [name, use] : abi::stand_ins)
    if (const auto function =
            use == StandIn::finds_stubs && file.is_static() ? file.linked_function(name) : std::nullopt)
      add_change(answer, {function->address + loaded.bias, abi::CodeChange::Kind::lasting, 0, {}, {}});
}

void StandIns::order_parting_slots(Answer& answer, const LoadedModule& loaded, RuntimeEntries entries) {
  const binary::ElfFile& file = loaded.module->file();
  const auto size = static_cast<uint8_t>(binary::word_size_of(file.machine()));
  for (const binary::Import& import : file.imports()) {
    const auto finds_stubs = [&](const StandIn& each) {
      return each.use == StandIn::finds_stubs && import.name == each.name;
    };
    const auto stand_in = std::ranges::any_of(abi::stand_ins, finds_stubs)
                              ? runtime().exported_function(import.name)
                              : std::nullopt;
    if (!stand_in) continue;
    abi::CodeChange change{import.slot + loaded.bias, abi::CodeChange::Kind::parting, size, {}, {}};
    // The dynamic linker has yet to add the bias to a slot that is as in the file.
    if (loaded.bias) std::ranges::copy(file.bytes_at(import.slot, size), change.original);
    const uint64_t address = entries.injected_at + stand_in->address;
    std::memcpy(change.replacement, &address, size);
    add_change(answer, change);
  }
}

} // namespace tracer::recorder
