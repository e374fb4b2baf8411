#include "recorder/modules/values.h"

#include "binary/demangle.h"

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
    captures_.push_back({*planned, {*planned, word_size_}});
    entry->second = captures_.back().program.encode(static_cast<uint32_t>(captures_.size() - 1));
  }
  return entry->second;
}

std::string Values::text_of(const CapturedValues& captured, trace::FunctionId function,
                            const AddressSpace& space) {
  const Capture& capture = captures_[captured.program];
  const bool is_arguments = captured.kind == abi::AttachmentKind::arguments;
  snapshot_.load(is_arguments ? capture.program.entry : capture.program.exit, captured.bytes, word_size_);
  const values::FunctionNamer namer = [&](uint64_t address) { return function_named_at(space, address); };
  values::Printer printer(snapshot_, word_size_, namer);

  if (function >= by_function_.size()) by_function_.resize(function + 1);
  if (is_arguments) {
    by_function_[function] = &capture;
    return printer.arguments(capture.values);
  }
  const Capture* own = by_function_[function];
  return own && own->values.result ? printer.result(*own->values.result) : "";
}

std::string Values::function_named_at(const AddressSpace& space, uint64_t address) {
  const LoadedModule* loaded = space.module_at(address);
  const auto function = loaded ? loaded->module->file().function_at(address - loaded->bias) : std::nullopt;
  if (!function || function->address + function->is_thumb != address - loaded->bias) return {};
  const auto [entry, is_new] = names_by_symbol_.try_emplace(function->name);
  if (is_new) entry->second = binary::demangle(function->name, binary::Demangle::simple);
  return entry->second;
}

} // namespace tracer::recorder
