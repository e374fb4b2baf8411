// Takes any bytes for an ELF file. Checks what the runtime relies on in each recipe and plan.
#include "arch/backend.h"
#include "arch/patch_plan.h"
#include "binary/demangle.h"
#include "utils/error.h"

#include <cstdlib>

namespace {

using namespace tracer;

void require(bool condition) {
  if (!condition) std::abort();
}

void check_site(const arch::HookSite& site) {
  const abi::Recipe& recipe = site.recipe;
  require(site.reason.empty() == ((recipe.flags & abi::entry_only) == 0));
  require(recipe.return_slot.base_register == recipe.frame_top.base_register);
  require(!site.reason.empty() || recipe.return_slot.offset < recipe.frame_top.offset);
}

void read_hook_sites(const binary::ElfFile& file) {
  arch::Backend backend(file);
  for (const arch::HookSite& site : backend.hook_sites(file.extent())) {
    check_site(site);
    check_site(backend.hook_site(site.address + 2, abi::Hook::fentry));
  }
  check_site(backend.hook_site(file.entry_point(), abi::Hook::mcount));
}

void plan_patches(const binary::ElfFile& file) {
  arch::PatchPlan plan(file);
  plan.add_library_calls([](const binary::Import&) { return true; });
  for (const arch::Refusal& refusal : plan.add_functions([](const binary::Function&) { return true; }))
    require(!refusal.reason.empty() && !plan.patches_function(refusal.function.address));
  const uint64_t bias = 0x40000000;
  const arch::Patches patches = plan.emit(bias, (bias + plan.anchor().end + 15) / 16 * 16, 0x1000);
  require(patches.area.size() == plan.area_size());
  uint64_t written = 0;
  for (const arch::CodeWrite& write : patches.writes) {
    require(write.address >= written && write.expected.size() == write.replacement.size());
    require(write.replacement.size() <= arch::max_write_size);
    written = write.address + write.replacement.size();
  }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    const binary::ElfFile file({data, size}, "input");
    for (const binary::Function& function : file.functions())
      for (const auto style : {binary::Demangle::simple, binary::Demangle::full})
        require(!binary::demangle(function.name, style).empty());
    read_hook_sites(file);
    plan_patches(file);
  } catch (const Error& error) {
    require(*error.what() != '\0');
  }
  return 0;
}
