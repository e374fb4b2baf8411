#include "recorder/modules/values.h"

namespace tracer::recorder {
namespace {

Callee callee_of(const Module& module, const arch::HookSite& site) {
  return {&module, module.file().function_at(site.function).value_or(binary::Function{}), &site};
}

Callee callee_of(const Module& module, const arch::ThunkSite& site) {
  if (!site.import) return {&module, site.function};
  return {.module = &module, .function = {.name = site.import->name}, .is_library_call = true};
}

} // namespace

uint32_t Values::program_flag(const Module& module, const arch::HookSite& site) {
  return planner_.is_active() && planner_.may_want(callee_of(module, site)) ? abi::Site::has_program : 0;
}

uint32_t Values::program_flag(const Module& module, const arch::ThunkSite& site) {
  return planner_.is_active() && planner_.may_want(callee_of(module, site)) ? abi::Site::has_program : 0;
}

std::string Values::program_for(AddressSpace& space, uint64_t site) {
  Callee callee;
  uint64_t address = 0;
  if (const auto [owner, thunk] = space.thunk_at(site); thunk) {
    callee = callee_of(*owner->module, *thunk);
    address = thunk->import ? thunk->import->slot : thunk->function.address;
    const LoadedModule* provider =
        thunk->import ? space.provider_of(thunk->import->name, *owner->module) : nullptr;
    if (provider) callee.provider = provider->module;
  } else if (const LoadedModule* host = space.module_at(site)) {
    address = site - host->bias;
    if (const arch::HookSite* hook = host->module->known_site(address))
      callee = callee_of(*host->module, *hook);
  }
  if (!callee.module) return {};

  const auto [entry, is_new] = programs_.try_emplace({callee.module, address});
  if (const auto planned = is_new ? planner_.plan(callee) : std::nullopt) {
    const values::CaptureProgram program(*planned, word_size_);
    entry->second = program.encode(attachments_.add_program(*planned, program));
  }
  return entry->second;
}

} // namespace tracer::recorder
