#include "recorder/modules/patch_policy.h"

#include "recorder/modules/function_registry.h"

#include <algorithm>
#include <climits>
#include <cstdlib>

namespace tracer::recorder {
namespace {

/// The runtime, the dynamic linker and the unwinders rely on these, or run inside them.
bool is_system_library(std::string_view name) {
  constexpr std::string_view prefixes[] = {"ld-",        "ld.so",    "libc.",     "libc-",
                                           "libpthread", "libdl",    "libgcc_s.", "libunwind",
                                           "libmcount.", "libasan.", "libtsan.",  "libclang_rt."};
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

/// What the standard libraries have of the kind is known by name: see arch/common/special_functions.cpp.
/// ThreadSanitizer's reports have the caller of each function that it intercepts.
uint32_t flags_for_reader(const binary::Import& import, AddressSpace& space) {
  uint32_t flags = 0;
  for (const LoadedModule& loaded : space.modules()) {
    Module& module = *loaded.module;
    const std::string_view name = module.file_name();
    const bool is_standard =
        is_system_library(name) || name.starts_with("libstdc++.") || name.starts_with("libm.");
    if ((is_standard && !name.starts_with("libtsan.")) || !module.file().exports_symbol(import.name))
      continue;
    const auto function = module.file().exported_function(import.name);
    const uint32_t own = function ? module.flags_for_reader(*function) : 0;
    if (own != 0 && !module.has_hook_in(*function)) flags |= own;
  }
  return flags;
}

} // namespace

PatchPolicy::PatchPolicy(LibraryCallOptions library_calls, const std::string& program,
                         FunctionPatches& functions, trace::Omissions& omissions)
    : library_calls_(library_calls), functions_(functions), omissions_(omissions) {
  char resolved[PATH_MAX];
  program_ = realpath(program.c_str(), resolved) ? resolved : program;
}

bool PatchPolicy::shows_library_calls(const Module& module, AddressSpace& space) const {
  if (!library_calls_.is_wanted || (!module.is_program() && !library_calls_.is_nested)) return false;
  if (!module.is_program() && is_system_library(module.file_name())) return false;
  // Leaves out the shells and tools that a program runs.
  return std::ranges::any_of(space.modules(), [&](const LoadedModule& loaded) {
    return loaded.module->is_traced() || loaded.module->path() == program_;
  });
}

const arch::PatchPlan* PatchPolicy::function_plan(Module& module) {
  if (module.is_program() && !is_script_) is_script_ = module.path() != program_;
  return functions_.plan(module, module.is_program() && (*is_script_ || module.path() == program_));
}

/// Such a function's own hook reports the call.
bool PatchPolicy::leads_to_traced_function(const binary::Import& import, AddressSpace& space) {
  return std::ranges::any_of(space.modules(), [&](const LoadedModule& loaded) {
    Module& module = *loaded.module;
    const arch::PatchPlan* patched = function_plan(module);
    const auto function = module.is_traced() ? module.file().exported_function(import.name) : std::nullopt;
    return function &&
           ((patched && patched->patches_function(function->address)) || module.has_hook_in(*function));
  });
}

/// glibc's two hooks of -finstrument-functions are one function, so a detour can't tell entry from exit.
void PatchPolicy::patch_in_place_of_hooks(arch::PatchPlan& plan, Module& module) {
  std::set<uint64_t> callers;
  for (const arch::HookSite& site : module.sites())
    if (site.hook == abi::Hook::cyg_profile) callers.insert(site.function);
  if (callers.empty()) return;
  const std::string name(module.file_name());
  if (function_plan(module)) {
    if (!module.file().is_static())
      omissions_.add(
          {"calls", 0, name, "its hooks of -finstrument-functions can't be bound", "don't name it in -P"});
    return;
  }
  plan.do_without_cyg_hooks();
  const auto calls_hook = [&](const binary::Function& function) {
    return callers.contains(function.address);
  };
  for (const arch::Refusal& refusal : plan.add_functions(calls_hook, module.plans()))
    omissions_.add({"patches", 1, display_name(refusal.function.name, refusal.function.address),
                    std::string(refusal.reason), "build it with -pg"});
  omissions_.add(
      {"inlined calls", 0, name, "here -finstrument-functions has one hook for both entry and exit", ""});
}

std::unique_ptr<arch::PatchPlan> PatchPolicy::plan(Module& module, AddressSpace& space, bool has_cyg_hooks) {
  const arch::PatchPlan* functions = function_plan(module);
  auto plan = functions ? std::make_unique<arch::PatchPlan>(*functions)
                        : std::make_unique<arch::PatchPlan>(module.file());
  if (!has_cyg_hooks) patch_in_place_of_hooks(*plan, module);
  plan->add_sanitizer_entry();
  if (!is_system_library(module.file_name())) plan->watch_jumps(module.stack_jumps());
  if (shows_library_calls(module, space))
    plan->add_library_calls(
        [&](const binary::Import& import) { return !leads_to_traced_function(import, space); },
        [&](const binary::Import& import) { return flags_for_reader(import, space); });
  for (const std::string_view symbol : plan->missed_library_calls())
    if (missed_.emplace(symbol).second)
      omissions_.add({"library calls", 1, display_name(symbol, 0), "its PLT entry is of an unknown kind",
                      "link without options that change the PLT"});
  return plan;
}

} // namespace tracer::recorder
