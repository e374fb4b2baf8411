#include "recorder/inject/attachment.h"

#include "recorder/inject/interruptions.h"
#include "recorder/inject/refusals.h"
#include "recorder/system/clock.h"
#include "recorder/system/running_process.h"
#include "utils/text.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <map>
#include <thread>

namespace tracer::recorder {
namespace {

using namespace std::chrono_literals;

/// Keeps sending us SIGCONT, so that the process doesn't stay stopped if someone stops us.
class Unstoppable {
public:
  Unstoppable() {
    struct sigaction action = {};
    action.sa_handler = [](int) { abandon_seizing(); };
    action.sa_flags = SA_RESTART;
    sigaction(SIGCONT, &action, nullptr);
    // SIGSTOP discards a SIGCONT that is waiting, and that timer then never fires again. While we
    // get no CPU, that can befall every timer that comes due, so their periods go from 5 ms to 5 s.
    constexpr int64_t second = 1'000'000'000;
    int64_t period = 5'000'000;
    for (timer_t& timer : timers_) {
      sigevent event = {};
      event.sigev_notify = SIGEV_SIGNAL;
      event.sigev_signo = SIGCONT;
      const timespec interval{static_cast<time_t>(period / second), static_cast<long>(period % second)};
      const itimerspec setting{interval, interval};
      if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
        fail("no timer can be had: {}", errno_text(errno));
      timer_settime(timer, 0, &setting, nullptr);
      period *= 4;
    }
  }
  ~Unstoppable() { std::ranges::for_each(timers_, timer_delete); }
  Unstoppable(const Unstoppable&) = delete;

private:
  timer_t timers_[6] = {};
};

/// One that sleeps in a system call has the least to lose: any such call clears SVE's registers.
StoppedThread& choose_thread(StoppedProcess& process) {
  constexpr int attempts = 1000;
  for (int attempt = 0; attempt < attempts; attempt++) {
    StoppedThread* chosen = nullptr;
    for (StoppedThread& thread : process.threads()) {
      if (!BorrowedThread::can_borrow(thread, process.memory())) continue;
      if (is_at_system_call(thread.registers, process.memory())) return thread;
      chosen = &thread;
    }
    if (chosen) return *chosen;
    process.move_on([](const StoppedThread&) { return true; });
  }
  fail("none of its threads comes to a place where it can be borrowed. Try again");
}

/// Then its C library may be yet to come, too late for the stand-ins. musl's dynamic linker is that library.
bool may_be_starting(StoppedProcess& process, const std::vector<Mapping>& mappings) {
  return process.threads().size() == 1 && std::ranges::any_of(mappings, [&](const Mapping& mapping) {
           const std::string_view name = file_name(mapping.path);
           return mapping.addresses.contains(process.threads().front().registers.pc()) &&
                  (name.starts_with("ld-linux") || name.starts_with("ld-2."));
         });
}

/// The agent has inherited the borrowed thread's. With a real-time one it would hold up the program.
void give_agent_usual_priority(uint32_t pid, StoppedProcess& process) {
  std::set<uint32_t> others{pid};
  for (const StoppedThread& thread : process.threads()) others.insert(thread.tid);
  const sched_param usual = {};
  for (const uint32_t tid : numbered_entries(fmt::format("/proc/{}/task", pid)))
    if (!others.contains(tid)) sched_setscheduler(static_cast<pid_t>(tid), SCHED_OTHER, &usual);
}

/// Where each module ends, and its file.
std::set<std::pair<uint64_t, uint64_t>> modules_in(const std::vector<Mapping>& mappings) {
  std::set<std::pair<uint64_t, uint64_t>> modules;
  for (const Mapping& mapping : mappings)
    if (mapping.is_executable && mapping.inode) modules.emplace(mapping.addresses.end, mapping.inode);
  return modules;
}

ino_t program_of(uint32_t pid) {
  struct stat status = {};
  return stat(fmt::format("/proc/{}/exe", live_thread_of(pid)).c_str(), &status) == 0 ? status.st_ino : 0;
}

} // namespace

Attachment::Attachment(const Program& program, SharedMemory& memory)
    : pid_(program.pid), force_(program.force), memory_(memory), file_(program.injected_runtime) {
  lock();
  programs_.insert(program_of(pid_));
}

/// Only a debugger can open that file. The guardian of a recorder that was just killed may still be at work.
void Attachment::lock() {
  lock_ = try_open_file(fmt::format("/proc/{}/mem", live_thread_of(pid_)), O_RDONLY);
  if (!lock_ && (errno == ENOENT || errno == ESRCH)) throw ProgramHasGone();
  if (!lock_) fail("{}", explain_refusal(pid_, errno));
  const auto end = std::chrono::steady_clock::now() + 3s;
  for (; flock(lock_.get(), LOCK_EX | LOCK_NB) != 0; std::this_thread::sleep_for(1ms))
    if (std::chrono::steady_clock::now() > end)
      fail("another tracer is attached to it. End that recording first");
}

void Attachment::check_other_runtimes(const std::vector<Mapping>& mappings) const {
  const auto injection = runtime_ ? runtime_->read(*process_memory_) : std::nullopt;
  if ((injection && injection->way == abi::Injection::Way::at_exec) ||
      std::ranges::any_of(mappings,
                          [](const Mapping& each) { return file_name(each.path) == "libmcount.so"; }))
    fail("it was started by tracer, and can't be recorded a second time. Start it without");
  if (!runtime_ && !force_ && InjectedRuntime::is_any_in(*process_memory_, mappings))
    fail("it still has the runtime of another build of tracer, and its unwinder can't follow both. Use that "
         "build, or restart it. If it throws no exceptions and cancels no threads, pass --force");
}

std::optional<std::string_view> Attachment::inject() {
  check_not_frozen(pid_);
  const Unstoppable unstoppable;
  StoppedProcess process(pid_);
  // Each has its own filters, and any of them may come into the runtime.
  for (const StoppedThread& thread : process.threads()) check_attachable(thread, force_);
  if (process.machine() != file_.machine()) fail("it has turned into a program for another machine");
  std::vector<Mapping> mappings = read_all_mappings(pid_);
  if (may_be_starting(process, mappings)) return "loading its libraries";

  const ProcessMemory& memory = process_memory_.emplace(process.threads().front().tid);
  runtime_ = InjectedRuntime::find(file_, memory, mappings);
  if (runtime_) process.set_write_finisher(runtime_->write_finisher());
  check_other_runtimes(mappings);
  if (runtime_) {
    LiveCode code(process, mappings, *runtime_);
    code.restore(); // In case the last guardian was killed.
    if (!code.move_threads_out_of_runtime()) return "busy with the last recording";
  }
  StoppedThread& chosen = choose_thread(process);
  if (process.has_moved_on()) mappings = read_all_mappings(pid_);
  // They must be those of one program.
  if (memory.read_some(chosen.registers.sp(), 1).empty()) throw ProgramHasGone();

  BorrowedThread thread(chosen, memory, mappings, file_);
  if (!runtime_) runtime_ = InjectedRuntime::load(file_, memory, thread);
  process.set_write_finisher(runtime_->write_finisher());
  runtime_->prepare(memory, abi::Injection::Way::attached, memory_.address());
  runtime_->start_agent(memory, thread, read_file(fmt::format("/proc/{}/auxv", chosen.tid)));
  give_agent_usual_priority(pid_, process);
  planned_mappings_ = std::move(mappings);
  programs_.insert(program_of(pid_));
  return std::nullopt;
}

std::optional<abi::Injection::State> Attachment::state() const {
  const auto injection = runtime_ ? runtime_->read(*process_memory_) : std::nullopt;
  return injection ? std::optional(injection->state) : std::nullopt;
}

void Attachment::patch(const std::function<void(const std::vector<StackCopy>&)>& keep_stacks) {
  check_has_own_memory(pid_);
  const Unstoppable unstoppable;
  StoppedProcess process(pid_);
  if (!state()) throw ProgramHasGone();
  process.set_write_finisher(runtime_->write_finisher());
  const std::vector<Mapping> mappings = read_all_mappings(pid_);
  LiveCode code(process, mappings, *runtime_);
  runtime_->mark_running(*process_memory_, modules_in(planned_mappings_) != modules_in(mappings));
  __atomic_add_fetch(&memory_.session().losses[static_cast<size_t>(abi::Loss::live_patches)], code.patch(),
                     __ATOMIC_RELAXED);
  std::vector<StackCopy> stacks = code.copy_stacks();
  const uint32_t parent_pid = ProcessStatus(pid_).number("PPid").value_or(0);
  for (StackCopy& stack : stacks)
    std::tie(stack.pid, stack.parent_pid, stack.time) =
        std::tuple(pid_, parent_pid, system_now(memory_.session().system_clock));
  keep_stacks(stacks);
}

bool Attachment::has_our_patches(const InjectedRuntime& runtime, const ProcessMemory& memory) const {
  const auto injection = runtime.read(memory);
  const std::string& name = memory_.name();
  return injection && injection->change_count &&
         name == std::string_view(injection->session_address, name.size());
}

/// Nothing unless it has patches of this recording.
std::optional<InjectedRuntime> Attachment::find_patched(const ProcessMemory& memory,
                                                        const std::vector<Mapping>& mappings) const {
  const auto runtime = InjectedRuntime::find(file_, memory, mappings);
  return runtime && has_our_patches(*runtime, memory) ? runtime : std::nullopt;
}

/// Returns whether there was anything to do. Other processes of the same program are never stopped.
bool Attachment::restore(uint32_t pid) const try {
  if (!programs_.contains(program_of(pid)) ||
      !find_patched(ProcessMemory(live_thread_of(pid)), read_all_mappings(pid)))
    return false;
  const Unstoppable unstoppable;
  StoppedProcess process(pid);
  const std::vector<Mapping> mappings = read_all_mappings(pid);
  if (const auto runtime = find_patched(process.memory(), mappings)) {
    process.set_write_finisher(runtime->write_finisher());
    LiveCode(process, mappings, *runtime).restore();
  }
  return true;
} catch (const ProgramHasGone&) {
  return true; // It may have forked first.
}

std::string Attachment::detach() {
  std::map<uint32_t, std::string> failures;
  const auto try_restore = [&](uint32_t pid) {
    try {
      return !failures.contains(pid) && restore(pid);
    } catch (const Error& error) {
      failures[pid] = error.what();
      return false;
    }
  };
  try_restore(pid_);
  // Children may have gone to another parent, and may be forking still.
  constexpr int most_rounds = 20;
  for (int round = 0; round < most_rounds; round++)
    if (std::ranges::count_if(numbered_entries("/proc"), try_restore) == 0) break;
  // We can still read its memory if it has become undumpable, or has changed its user.
  if (!runtime_ || !has_our_patches(*runtime_, *process_memory_)) return "";
  return failures.contains(pid_) ? failures[pid_] : explain_refusal(pid_, EPERM);
}

} // namespace tracer::recorder
