#include "recorder/inject/attachment.h"

#include "recorder/inject/interruptions.h"
#include "recorder/inject/refusals.h"
#include "recorder/system/clock.h"
#include "utils/text.h"

#include <fcntl.h>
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
    // SIGSTOP discards a SIGCONT that is waiting, and that timer then never fires again.
    long period = 5'000'000;
    for (timer_t& timer : timers_) {
      sigevent event = {};
      event.sigev_notify = SIGEV_SIGNAL;
      event.sigev_signo = SIGCONT;
      const itimerspec setting{{0, period}, {0, period}};
      if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
        fail("no timer can be had: {}", errno_text(errno));
      timer_settime(timer, 0, &setting, nullptr);
      period += 2'000'000;
    }
  }
  ~Unstoppable() { std::ranges::for_each(timers_, timer_delete); }
  Unstoppable(const Unstoppable&) = delete;

private:
  timer_t timers_[2] = {};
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

bool Attachment::inject() {
  const Unstoppable unstoppable;
  StoppedProcess process(pid_);
  check_attachable(process.threads().front(), force_);
  if (process.machine() != file_.machine()) fail("it has turned into a program for another machine");
  std::vector<Mapping> mappings = read_all_mappings(pid_);
  if (std::ranges::any_of(mappings,
                          [](const Mapping& each) { return file_name(each.path) == "libmcount.so"; }))
    fail("it was started by tracer, and can't be recorded a second time. Start it without");

  process_memory_.emplace(process.threads().front().tid);
  const ProcessMemory& memory = *process_memory_;
  runtime_ = InjectedRuntime::find(file_, memory, mappings);
  if (runtime_) {
    LiveCode code(process, mappings, *runtime_);
    code.restore(); // In case the last guardian was killed.
    if (!code.move_threads_out_of_runtime()) return false;
  }
  StoppedThread& chosen = choose_thread(process);
  if (process.has_moved_on()) mappings = read_all_mappings(pid_);
  // They must be those of one program.
  if (memory.read_some(chosen.registers.sp(), 1).empty()) throw ProgramHasGone();

  BorrowedThread thread(chosen, memory, mappings, file_);
  if (!runtime_) runtime_ = InjectedRuntime::load(file_, memory, thread);
  runtime_->prepare(memory, abi::Injection::Way::attached, memory_.address());
  runtime_->start_agent(memory, thread, read_file(fmt::format("/proc/{}/auxv", chosen.tid)));
  planned_mappings_ = std::move(mappings);
  programs_.insert(program_of(pid_));
  return true;
}

std::optional<abi::Injection::State> Attachment::state() const {
  const auto injection = runtime_ ? runtime_->read(*process_memory_) : std::nullopt;
  return injection ? std::optional(injection->state) : std::nullopt;
}

void Attachment::patch(const std::function<void(const std::vector<StackCopy>&)>& keep_stacks) {
  const Unstoppable unstoppable;
  StoppedProcess process(pid_);
  if (!state()) throw ProgramHasGone();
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

/// Nothing unless it has patches of this recording.
std::optional<InjectedRuntime> Attachment::find_patched(const ProcessMemory& memory,
                                                        const std::vector<Mapping>& mappings) const {
  const auto runtime = InjectedRuntime::find(file_, memory, mappings);
  const auto injection = runtime ? runtime->read(memory) : std::nullopt;
  const std::string& name = memory_.name();
  const bool is_ours = injection && name == std::string_view(injection->session_address, name.size());
  return is_ours && injection->change_count ? runtime : std::nullopt;
}

/// Returns whether there was anything to do. Other processes of the same program are never stopped.
bool Attachment::restore(uint32_t pid) const try {
  if (!programs_.contains(program_of(pid)) ||
      !find_patched(ProcessMemory(live_thread_of(pid)), read_all_mappings(pid)))
    return false;
  const Unstoppable unstoppable;
  StoppedProcess process(pid);
  const std::vector<Mapping> mappings = read_all_mappings(pid);
  if (const auto runtime = find_patched(process.memory(), mappings))
    LiveCode(process, mappings, *runtime).restore();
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
  const bool is_left_patched = failures.contains(pid_) && state();
  return is_left_patched ? failures[pid_] : "";
}

} // namespace tracer::recorder
