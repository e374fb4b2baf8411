#include "cmds/capture/patch_policy.h"

#include <algorithm>
#include <climits>
#include <cstdlib>

namespace tracer::capture {
namespace {

/// The runtime, the dynamic linker and the unwinders rely on these, or run inside them.
bool is_system_library(std::string_view name) {
  constexpr std::string_view prefixes[] = {"ld-",        "ld.so",    "libc.",     "libc-",
                                           "libpthread", "libdl",    "libgcc_s.", "libunwind",
                                           "libmcount.", "libasan.", "libtsan.",  "libclang_rt."};
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_program(const Module& module) {
  return !module.file().interpreter().empty() && module.file().dynamic().soname.empty();
}

/// Then its own hook reports the call.
bool leads_to_traced_function(const binary::Import& import, AddressSpace& space) {
  return std::ranges::any_of(space.modules(), [&](const LoadedModule& loaded) {
    const auto function =
        loaded.module->is_traced() ? loaded.module->file().exported_function(import.name) : std::nullopt;
    return function && loaded.module->has_hook_in(*function);
  });
}

} // namespace

PatchPolicy::PatchPolicy(PatchOptions options, const std::string& program) : options_(options) {
  char resolved[PATH_MAX];
  program_ = realpath(program.c_str(), resolved) ? resolved : program;
}

bool PatchPolicy::shows_library_calls(const Module& module, AddressSpace& space) const {
  if (!options_.library_calls || (!is_program(module) && !options_.nested_library_calls)) return false;
  if (!is_program(module) && is_system_library(module.file_name())) return false;
  // Leaves out the shells and tools that a program runs.
  return std::ranges::any_of(space.modules(), [&](const LoadedModule& loaded) {
    return loaded.module->is_traced() || loaded.module->path() == program_;
  });
}

std::unique_ptr<arch::PatchPlan> PatchPolicy::plan(Module& module, AddressSpace& space) const {
  if (!shows_library_calls(module, space)) return nullptr;
  auto plan = std::make_unique<arch::PatchPlan>(module.file());
  plan->add_library_calls(
      [&](const binary::Import& import) { return !leads_to_traced_function(import, space); });
  return plan->empty() ? nullptr : std::move(plan);
}

} // namespace tracer::capture
