// Prints what the recorder would conclude from a file's code, so that tests can compare it with other tools.
#include "arch/backend.h"
#include "arch/patch_plan.h"
#include "utils/error.h"

#include <map>

namespace {

using namespace tracer;

/// ADDRESS FUNCTION BASE SLOT TOP FLAGS REASON
void print_hook_sites(const binary::ElfFile& file) {
  for (const arch::HookSite& site : arch::all_hook_sites(file))
    fmt::print("{} {} {} {} {} {} {}\n", site.address, site.function, site.recipe.return_slot.base_register,
               site.recipe.return_slot.offset, site.recipe.frame_top.offset, site.recipe.flags, site.reason);
}

/// `import NAME FLAGS` for each thunk, and `write ADDRESS` for each change to the code.
void print_library_calls(const binary::ElfFile& file) {
  arch::PatchPlan plan(file);
  plan.add_library_calls([](const binary::Import&) { return true; });
  const arch::Patches patches = plan.emit(0, (file.extent().end + 15) / 16 * 16, 0);
  for (const arch::ThunkSite& site : patches.sites)
    fmt::print("import {} {}\n", site.import->name, site.recipe.flags);
  for (const arch::CodeWrite& write : patches.writes) fmt::print("write {:x}\n", write.address);
}

/// `ADDRESS NAME: patched`, or the reason why not.
void print_functions(const binary::ElfFile& file) {
  arch::PatchPlan plan(file);
  for (const arch::Refusal& refusal : plan.add_functions([](const binary::Function&) { return true; }))
    fmt::print("{:x} {}: {}\n", refusal.function.address, refusal.function.name, refusal.reason);
  for (const arch::ThunkSite& site : plan.emit(0, (file.extent().end + 15) / 16 * 16, 0).sites)
    fmt::print("{:x} {}: patched\n", site.function.address, site.function.name);
}

} // namespace

int main(int argc, char** argv) try {
  const std::map<std::string_view, void (*)(const binary::ElfFile&)> topics{
      {"sites", print_hook_sites}, {"calls", print_library_calls}, {"functions", print_functions}};
  if (argc != 3 || !topics.contains(argv[1])) fail("usage: inspect sites|calls|functions FILE");
  topics.at(argv[1])(binary::ElfFile(argv[2]));
} catch (const Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
