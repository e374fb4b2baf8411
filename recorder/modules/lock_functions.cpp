#include "recorder/modules/lock_functions.h"

#include "arch/common/value_rules.h"
#include "arch/value_locator.h"
#include "binary/demangle.h"

namespace tracer::recorder {
namespace {

struct LockRow {
  struct {
    LockCall call;
    size_t object_argument = 0; ///< Counts from zero.
  } function;
  std::initializer_list<std::string_view> names; ///< A mangled one stands for all that start with it.
};

using Role = LockCall::Role;
using Success = LockCall::Success;
using trace::WaitKind;

// clang-format off
const LockRow lock_rows[] = {
    {{{Role::acquire}},
     {"pthread_mutex_lock", "mtx_lock", "_ZNSt3__15mutex4lockEv", "_ZNSt3__115recursive_mutex4lockEv"}},
    {{{Role::acquire, WaitKind::mutex, Success::if_zero}}, {"pthread_mutex_timedlock", "pthread_mutex_clocklock", "mtx_timedlock"}},
    {{{Role::try_acquire, WaitKind::mutex, Success::if_zero}}, {"pthread_mutex_trylock", "mtx_trylock"}},
    {{{Role::try_acquire, WaitKind::mutex, Success::if_true}},
     {"_ZNSt3__15mutex8try_lockEv", "_ZNSt3__115recursive_mutex8try_lockEv"}},

    {{{Role::acquire, WaitKind::read_lock}}, {"pthread_rwlock_rdlock", "_ZNSt3__119__shared_mutex_base11lock_sharedEv"}},
    {{{Role::acquire, WaitKind::read_lock, Success::if_zero}}, {"pthread_rwlock_timedrdlock", "pthread_rwlock_clockrdlock"}},
    {{{Role::try_acquire, WaitKind::read_lock, Success::if_zero}}, {"pthread_rwlock_tryrdlock"}},
    {{{Role::try_acquire, WaitKind::read_lock, Success::if_true}}, {"_ZNSt3__119__shared_mutex_base15try_lock_sharedEv"}},
    {{{Role::acquire, WaitKind::write_lock}}, {"pthread_rwlock_wrlock", "_ZNSt3__119__shared_mutex_base4lockEv"}},
    {{{Role::acquire, WaitKind::write_lock, Success::if_zero}}, {"pthread_rwlock_timedwrlock", "pthread_rwlock_clockwrlock"}},
    {{{Role::try_acquire, WaitKind::write_lock, Success::if_zero}}, {"pthread_rwlock_trywrlock"}},
    {{{Role::try_acquire, WaitKind::write_lock, Success::if_true}}, {"_ZNSt3__119__shared_mutex_base8try_lockEv"}},

    {{{Role::acquire, WaitKind::spin_lock}}, {"pthread_spin_lock"}},
    {{{Role::try_acquire, WaitKind::spin_lock, Success::if_zero}}, {"pthread_spin_trylock"}},

    {{{Role::release}},
     {"pthread_mutex_unlock", "pthread_rwlock_unlock", "pthread_spin_unlock", "mtx_unlock",
      "_ZNSt3__15mutex6unlockEv", "_ZNSt3__115recursive_mutex6unlockEv", "_ZNSt3__119__shared_mutex_base6unlockEv",
      "_ZNSt3__119__shared_mutex_base13unlock_sharedEv"}},

    {{{Role::wait_with_mutex, WaitKind::condition}}, {"pthread_cond_wait", "cnd_wait"}},
    {{{Role::wait_with_mutex, WaitKind::condition, Success::if_zero}},
     {"pthread_cond_timedwait", "pthread_cond_clockwait", "cnd_timedwait"}},
    {{{Role::wait_with_last_mutex, WaitKind::condition}},
     {"_ZNSt18condition_variable4waitE", "_ZNSt3__118condition_variable4waitE",
      "_ZNSt3__118condition_variable15__do_timed_waitE"}},
    {{{Role::wait, WaitKind::semaphore}}, {"sem_wait"}},
    {{{Role::wait, WaitKind::semaphore, Success::if_zero}}, {"sem_timedwait", "sem_clockwait"}},
    {{{Role::wake_one}},
     {"pthread_cond_signal", "cnd_signal", "sem_post", "_ZNSt18condition_variable10notify_oneEv",
      "_ZNSt3__118condition_variable10notify_oneEv", "_ZNSt3__123__cxx_atomic_notify_oneE"}},
    {{{Role::wake_all}},
     {"pthread_cond_broadcast", "cnd_broadcast", "_ZNSt18condition_variable10notify_allEv",
      "_ZNSt3__118condition_variable10notify_allEv", "_ZNSt3__123__cxx_atomic_notify_allE",
      "_ZNSt28__atomic_futex_unsigned_base19_M_futex_notify_allE"}},

    {{{Role::wait, WaitKind::futex}}, {"_ZNSt3__120__libcpp_atomic_waitE"}},
    {{{Role::wait, WaitKind::futex, Success::if_true}, 1},
     {"_ZNSt28__atomic_futex_unsigned_base19_M_futex_wait_untilE",
      "_ZNSt28__atomic_futex_unsigned_base26_M_futex_wait_until_steadyE"}},
    {{{Role::system_call, WaitKind::futex}, 1}, {"syscall"}},
};
// clang-format on

/// Only the outermost of the calls for one operation may count. So the C++ libraries' own don't, and a
/// patched function counts only where there are no library calls.
bool is_outermost_call(const Module& module, std::string_view symbol, bool is_library_call) {
  const std::string_view name = module.file_name();
  if (is_library_call) return !name.starts_with("libstdc++.") && !name.starts_with("libc++.");
  return module.file().interpreter().empty() && module.file().dynamic().soname.empty() &&
         !symbol.starts_with("_Z");
}

void set_futex_numbers(LockCall& call, binary::Machine machine) {
  switch (machine) {
  case binary::Machine::x86_64: call.futex_number = call.futex_time64_number = 202; break;
  case binary::Machine::aarch64: call.futex_number = call.futex_time64_number = 98; break;
  case binary::Machine::arm: call.futex_number = 240, call.futex_time64_number = 422; break;
  case binary::Machine::other: break;
  }
}

abi::Step copy_register(int32_t offset, uint8_t size) {
  return {abi::Source::general_registers, size, 0, 0, offset};
}

std::vector<abi::Step> steps_for(const LockCall& call, size_t object_argument, binary::Machine machine) {
  const uint8_t word = call.word_size;
  const auto rules = arch::ValueRules::of(machine, false);
  const auto placer = rules->start_call(false);
  std::array<int32_t, 4> arguments{};
  for (int32_t& offset : arguments)
    offset = placer->argument(values::scalar_type(values::Type::pointer, word))->bytes.front().index;
  std::vector steps{copy_register(arguments[object_argument], word)};
  if (call.role == Role::wait_with_mutex) steps.push_back(copy_register(arguments[1], word));
  if (call.role == Role::system_call)
    for (const size_t number : {0U, 2U, 3U}) steps.push_back(copy_register(arguments[number], 4));
  return steps;
}

/// `Mutex::lock` takes the mutex, and returns its result in memory. `drop` takes the guard, which starts
/// with the mutex's address. The mutex starts with its futex.
std::optional<LockFunction> describe_rust_site(Role role, const binary::Function& function,
                                               const arch::HookSite& site, binary::Machine machine,
                                               arch::ValueLocator& locator) {
  const auto word = static_cast<uint8_t>(word_size_of(machine));
  LockFunction lock{{.role = role, .word_size = word}, {copy_register(0, word)}};
  if (role == Role::lend_last_mutex) return lock; // Any value will do.

  const auto rules = arch::ValueRules::of(machine, false);
  const auto placer = rules->start_call(false);
  if (role == Role::hold_on_return) placer->result(values::cxx_string_type(word));
  values::CallValues call;
  call.arguments.push_back(*placer->argument(values::scalar_type(values::Type::pointer, word)));
  locator.move_to_hook(call, function, site);
  const std::vector<values::Place>& bytes = call.arguments.front().bytes;
  if (bytes.size() < word || bytes.front().space < values::Place::general ||
      bytes.back() != bytes.front() + (word - 1))
    return std::nullopt;

  abi::Step& step = lock.entry_steps.front();
  step = {values::source_of(bytes.front().space), word, 0, 0, bytes.front().index};
  lock.call.object_offset = step.has_count();
  if (role == Role::hold_on_return) return lock;
  step.target = abi::first_pointer_variable;
  lock.entry_steps.push_back({abi::Source::pointee, word, abi::first_pointer_variable, 0, 0});
  lock.call.object_offset += word + 1;
  return lock;
}

} // namespace

std::optional<LockFunction> as_lock_function(const Module& module, std::string_view symbol,
                                             bool is_library_call) {
  if (!is_outermost_call(module, symbol, is_library_call)) return std::nullopt;
  symbol = binary::without_time64(symbol);
  const bool is_mangled = symbol.starts_with("_ZNSt");
  const auto matches = [&](std::string_view name) {
    return is_mangled ? symbol.starts_with(name) : symbol == name;
  };
  for (const LockRow& row : lock_rows) {
    if (std::ranges::none_of(row.names, matches)) continue;
    const binary::Machine machine = module.file().machine();
    LockCall call = row.function.call;
    call.word_size = static_cast<uint8_t>(word_size_of(machine));
    set_futex_numbers(call, machine);
    return LockFunction{call, steps_for(call, row.function.object_argument, machine)};
  }
  return std::nullopt;
}

std::map<uint64_t, LockFunction> find_rust_lock_sites(Module& module) {
  const binary::ElfFile& file = module.file();
  const binary::Section* comment = file.section(".comment");
  if (!comment || as_text(comment->bytes).find("rustc") == std::string_view::npos) return {};
  std::optional<arch::ValueLocator> locator;
  std::map<uint64_t, LockFunction> sites;
  bool is_unoptimised = false;
  for (const arch::HookSite& site : module.sites()) {
    const auto function = file.function_at(site.function);
    const auto has = [&](std::string_view part) {
      return function->name.find(part) != std::string_view::npos;
    };
    if (!function || !(has("Mutex") || has("Condvar"))) continue;
    const std::string name = binary::demangle(function->name, binary::Demangle::simple);
    if (!name.starts_with("std::sync::")) continue;
    is_unoptimised |= name.ends_with("::MutexGuard::new::{closure#0}");
    const Role role = name.ends_with("::Mutex::lock")        ? Role::hold_on_return
                      : name.ends_with("::MutexGuard::drop") ? Role::release
                      : name.ends_with("::Condvar::wait") || name.ends_with("::Condvar::wait_timeout")
                          ? Role::lend_last_mutex
                          : Role::none;
    if (role == Role::none) continue;
    if (!locator) locator.emplace(file);
    auto lock = describe_rust_site(role, *function, site, file.machine(), *locator);
    if (!lock) return {}; // With some releases unseen, the wrong thread would be blamed.
    sites.emplace(site.address, std::move(*lock));
  }
  if (!is_unoptimised) sites.clear();
  return sites;
}

void LockFunction::add_to(values::CaptureProgram& program) const {
  program.entry.insert(program.entry.begin(), entry_steps.begin(), entry_steps.end());
  if (call.success == Success::always) return;
  program.exit.insert(program.exit.begin(), copy_register(0, call.word_size));
  program.wants_result = true;
}

} // namespace tracer::recorder
