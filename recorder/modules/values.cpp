#include "recorder/modules/values.h"

#include <ctime>

namespace tracer::recorder {
namespace {

using namespace std::chrono_literals;

// The program waits meanwhile, and of a huge module it may call little.
constexpr auto most_time_ahead_for_a_module = 200ms;
constexpr auto most_time_ahead = 1s;

/// Not the wall's, so that a busy machine plans as much as an idle one.
std::chrono::nanoseconds thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

Callee callee_of(const Module& module, const arch::HookSite& site) {
  return {&module, module.file().function_at(site.function).value_or(binary::Function{}), &site};
}

Callee callee_of(const Module& module, const arch::ThunkSite& site) {
  if (!site.import) return {&module, site.function};
  return {.module = &module, .function = {.name = site.import->name}, .is_library_call = true};
}

struct FoundSite {
  Callee callee = {};
  uint64_t address = 0;

  std::tuple<const Module*, uint64_t, bool> key() const { return {callee.module, address, callee.has_errno}; }

  void find_provider(const AddressSpace& space) {
    const LoadedModule* provider =
        callee.is_library_call ? space.provider_of(callee.function.name, *callee.module) : nullptr;
    if (provider) callee.provider = provider->module;
  }
};

/// Its callee has no module if the site is unknown.
FoundSite find_site(const AddressSpace& space, uint64_t site) {
  if (const auto [owner, thunk] = space.thunk_at(site); thunk) {
    Callee callee = callee_of(*owner->module, *thunk);
    callee.lock = space.lock_function(*owner->module, *thunk);
    callee.has_errno = !thunk->import || !space.has_other_namespace();
    return {callee, thunk->import ? thunk->import->slot : thunk->function.address};
  }
  const LoadedModule* host = space.module_at(site);
  const arch::HookSite* hook = host ? host->module->known_site(site - host->bias) : nullptr;
  if (!hook) return {};
  Callee callee = callee_of(*host->module, *hook);
  callee.lock = space.lock_function(*host->module, *hook);
  return {callee, site - host->bias};
}

} // namespace

uint32_t Values::program_flag(const Module& module, const arch::HookSite& site) {
  const bool has_registers = site.hook != abi::Hook::cyg_profile;
  if (has_registers && futures_.may_want(module, site.function)) return abi::Site::has_program;
  return planner_.is_active() && planner_.may_want(callee_of(module, site)) ? abi::Site::has_program : 0;
}

uint32_t Values::program_flag(const Module& module, const arch::ThunkSite& site) {
  if (!site.import && futures_.may_want(module, site.function.address)) return abi::Site::has_program;
  return planner_.is_active() && planner_.may_want(callee_of(module, site)) ? abi::Site::has_program : 0;
}

const std::string& Values::program_for(Key key, const Callee& callee) {
  const auto [entry, is_new] = programs_.try_emplace(key);
  if (!is_new || !callee.module) return entry->second;
  const bool is_only_for_lock = callee.lock && !(planner_.is_active() && planner_.may_want(callee));
  ValuePlanner::Plan plan = is_only_for_lock ? ValuePlanner::Plan() : planner_.plan(callee);
  if (plan.left_out) untold_.emplace(key, std::move(*plan.left_out));
  values::CallValues values = plan.values.value_or(values::CallValues());
  values::CaptureProgram program(values, word_size_);
  if (callee.lock) callee.lock->add_to(program);
  if (callee.lock || futures_.add_steps(callee, program) || plan.values)
    entry->second = program.encode(attachments_.add_program(std::move(values), program));
  return entry->second;
}

void Values::order_ahead(Answer& answer, const AddressSpace& space, std::span<const abi::Site> sites) {
  constexpr unsigned plans_per_reading = 16; // That clock takes a system call.
  const auto deadline =
      std::min<std::chrono::nanoseconds>(time_spent_ahead_ + most_time_ahead_for_a_module, most_time_ahead);
  const auto origin = thread_cpu_time() - time_spent_ahead_;
  unsigned plans = 0;
  for (const abi::Site& site : sites) {
    if (site.program != abi::Site::has_program) continue;
    FoundSite found = find_site(space, site.address);
    if (!programs_.contains(found.key())) {
      if (time_spent_ahead_ >= deadline && !plans_all_ahead_) continue;
      found.find_provider(space);
      if (found.callee.is_library_call && !found.callee.provider) continue; // It may be loaded later.
      program_for(found.key(), found.callee);
      if (++plans % plans_per_reading == 0) time_spent_ahead_ = thread_cpu_time() - origin;
    }
    answer.add(abi::OrderKind::set_program, {site.address, 0}, as_bytes(programs_[found.key()]));
  }
  if (plans) time_spent_ahead_ = thread_cpu_time() - origin;
}

void Values::order(Answer& answer, const AddressSpace& space, uint64_t site) {
  FoundSite found = find_site(space, site);
  found.find_provider(space);
  answer.add(abi::OrderKind::set_program, {site, 0}, as_bytes(program_for(found.key(), found.callee)));
}

void Values::note_call(const AddressSpace& space, uint64_t site) {
  if (untold_.empty()) return;
  if (const auto entry = untold_.extract(find_site(space, site).key())) omissions_.add(entry.mapped());
}

} // namespace tracer::recorder
