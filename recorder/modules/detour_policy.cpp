#include "recorder/modules/detour_policy.h"

#include <algorithm>

namespace tracer::recorder {
namespace {

/// Whether the module may load libraries that don't call the runtime's `__gmon_start__`. musl's dynamic
/// linker is also its C library.
bool needs_linker_detour(const LoadedModule& loaded, const Module& linker) {
  const std::string_view opener = linker.file().exports_symbol("dlopen") ? "dlopen" : "dlmopen";
  return loaded.module->imports(opener);
}

void add_linker_detour(arch::PatchPlan& plan, const LoadedModule& loaded, AddressSpace& space) {
  if (const auto wanted = arch::linker_detour(loaded.module->file())) {
    const auto needs_it = [&](const LoadedModule& other) {
      return needs_linker_detour(other, *loaded.module);
    };
    if (!plan.empty() || std::ranges::any_of(space.modules(), needs_it)) plan.add_detour(*wanted);
  } else if (!loaded.has_stand_ins) { // A library that is loaded later may be the first to need it.
    for (LoadedModule& linker : space.modules())
      if (linker.area.size() == 0 && arch::linker_detour(linker.module->file()) &&
          needs_linker_detour(loaded, *linker.module))
        linker.is_planned = false;
  }
}

/// The dynamic linker takes memory away only in `dlclose`, which has a stand-in.
bool is_known_to_keep_memory(std::string_view name) {
  constexpr std::string_view prefixes[] = {"ld-", "ld.so", "libmcount", "libstdc++.", "libgcc_s.", "libm."};
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

} // namespace

bool DetourPolicy::add_detours(arch::PatchPlan& plan, const LoadedModule& loaded, AddressSpace& space) {
  const Module& module = *loaded.module;
  // The program's own definitions come before the stand-ins.
  const bool is_library = !module.file().is_program();
  for (const auto& wanted : arch::walk_detours(module.file(), loaded.has_stand_ins && is_library))
    plan.add_detour(wanted);
  const bool is_watched = !records_values_ || watch_memory(plan, loaded);
  add_linker_detour(plan, loaded, space);
  return is_watched;
}

void DetourPolicy::add_detours_for_injected(arch::PatchPlan& plan, const LoadedModule& loaded) {
  const Module& module = *loaded.module;
  if (module.file_name().starts_with("libmcount")) return; // Under an emulator it is a file like any other.
  for (const auto& wanted : arch::walk_detours(module.file(), false)) plan.add_detour(wanted);
  if (const auto wanted = arch::linker_detour(module.file())) plan.add_detour(*wanted);
}

bool DetourPolicy::watch_memory(arch::PatchPlan& plan, const LoadedModule& loaded) {
  const binary::ElfFile& file = loaded.module->file();
  // A C library's `syscall` has no detour, and needs its stand-in.
  if (file.exports_symbol("__libc_start_main"))
    return loaded.has_stand_ins && std::ranges::all_of(arch::memory_detours(file), [&](const auto& wanted) {
             return plan.add_detour(wanted);
           });
  if (is_known_to_keep_memory(loaded.module->file_name())) return true;
  const auto [known, is_new] = takes_memory_unseen_.try_emplace(loaded.module);
  if (is_new) known->second = arch::may_take_memory_unseen(file);
  return !known->second;
}

} // namespace tracer::recorder
