#include "recorder/modules/future_planner.h"

namespace tracer::recorder {

FuturePlanner::ModuleFutures& FuturePlanner::futures_of(const Module& module) {
  const auto [entry, is_new] = modules_.try_emplace(&module);
  if (is_new) entry->second.roles = arch::find_future_functions(module.file());
  return entry->second;
}

bool FuturePlanner::may_want(const Module& module, uint64_t function) {
  return futures_of(module).roles.contains(function);
}

/// Nothing if the prologue has lost it by the time that it calls the hook.
std::optional<abi::Step> FuturePlanner::step_for_address(const Callee& callee, values::Place address) {
  const binary::ElfFile& file = callee.module->file();
  const auto word_size = static_cast<uint8_t>(word_size_of(file.machine()));
  values::CallValues call;
  call.arguments.push_back({&values::scalar_type(values::Type::pointer, word_size)});
  call.arguments.front().put(0, address, word_size);
  if (callee.hook) {
    auto& locator = futures_of(*callee.module).values;
    (locator ? *locator : locator.emplace(file)).move_to_hook(call, callee.function, *callee.hook);
  }
  const std::vector<abi::Step> steps = values::CaptureProgram(call, word_size).entry;
  if (steps.size() != 1 || steps.front().size != word_size) return std::nullopt;
  return abi::Step{steps.front().source, word_size, abi::Step::future_mark, 0, steps.front().offset};
}

bool FuturePlanner::add_steps(const Callee& callee, values::CaptureProgram& program) {
  using abi::Source;
  if (callee.is_library_call || !may_want(*callee.module, callee.function.address)) return false;
  ModuleFutures& module = futures_of(*callee.module);
  const binary::FutureRole role = module.roles.at(callee.function.address);
  if (!module.futures) module.futures.emplace(callee.module->file());
  const auto access =
      module.futures->access_in(callee.function, role, callee.hook ? callee.hook->address : 0);
  const auto address = access ? step_for_address(callee, access->address) : std::nullopt;
  if (!address) return false;

  const auto prepend = [&](std::vector<abi::Step>& steps, abi::Step first, uint8_t variable) {
    first.target = variable;
    std::vector<abi::Step> own = {first};
    if (role != binary::FutureRole::rust_drop)
      own.push_back(
          {Source::pointee, access->state_offset.has_value(), variable, 0, access->state_offset.value_or(0)});
    // Half a word tells functions apart, and fits into one of the ring's words with its count.
    if (is_coroutine(role)) own.push_back({Source::pointee, sizeof(uint32_t), variable, 0, 0});
    steps.insert(steps.begin(), own.begin(), own.end());
  };
  if (is_poll(role)) {
    prepend(program.entry, *address, abi::result_address_variable);
    prepend(program.exit, {Source::result_address, address->size, abi::Step::future_mark, 0, 0},
            abi::first_pointer_variable);
    program.wants_result = true;
  } else {
    prepend(program.entry, *address, is_coroutine(role) ? abi::first_pointer_variable : abi::unused_variable);
  }
  return true;
}

} // namespace tracer::recorder
