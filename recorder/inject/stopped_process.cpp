#include "recorder/inject/stopped_process.h"

#include "recorder/inject/interruptions.h"
#include "recorder/inject/partial_write.h"
#include "recorder/system/procfs.h"
#include "recorder/system/running_process.h"

#include <sys/ptrace.h>

#include <algorithm>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <thread>

namespace tracer::recorder {
namespace {

using namespace std::chrono_literals;

sigjmp_buf before_seizing;
volatile sig_atomic_t is_seizing;

/// Returns the errno.
int seize(uint32_t tid) {
  if (sigsetjmp(before_seizing, 1)) return EINTR;
  is_seizing = true;
  const long result = ptrace(PTRACE_SEIZE, tid, nullptr, PTRACE_O_TRACESYSGOOD);
  is_seizing = false;
  return result == 0 ? 0 : errno;
}

} // namespace

void abandon_seizing() {
  if (!is_seizing) return;
  is_seizing = false;
  siglongjmp(before_seizing, 1);
}

StoppedProcess::StoppedProcess(uint32_t pid) : pid_(pid) { stop_all(); }

StoppedProcess::Threads::~Threads() {
  release([](const StoppedThread&) { return true; });
}

void StoppedProcess::Threads::release(const std::function<bool(const StoppedThread&)>& is_chosen) {
  // Until we let go of a thread, a signal for it that is ignored would interrupt such a call of another.
  std::stable_partition(stopped.begin(), stopped.end(), [](const StoppedThread& thread) {
    return !thread.interrupted && !thread.partial_write;
  });
  std::erase_if(stopped, [&](StoppedThread& thread) {
    if (!is_chosen(thread)) return false;
    show_interruption_if_signalled(thread);
    if (thread.partial_write && !thread.partial_write->finisher)
      thread.partial_write->finisher = write_finisher;
    finish_partial_write(thread);
    // One that has been killed meanwhile must be reaped.
    if (ptrace(PTRACE_DETACH, thread.tid, nullptr, thread.stop.signal) != 0) await_stop(thread.tid, 1s);
    return true;
  });
}

bool StoppedProcess::move_on(const std::function<bool(const StoppedThread&)>& is_in_the_way) {
  const size_t count = threads_.stopped.size();
  threads_.release(is_in_the_way);
  if (threads_.stopped.size() == count) return false;
  has_moved_on_ = true;
  std::this_thread::sleep_for(100us);
  stop_all();
  return true;
}

void StoppedProcess::stop_all() {
  while (interrupt_new_threads()) await_stops();
  if (threads_.stopped.empty()) throw ProgramHasGone();
  memory_.emplace(threads_.stopped.front().tid);
}

/// Returns false if there are none. No thread can start another once all are stopped.
bool StoppedProcess::interrupt_new_threads() {
  std::set<uint32_t> known;
  for (const StoppedThread& thread : threads_.stopped) known.insert(thread.tid);
  for (const uint32_t tid : numbered_entries(fmt::format("/proc/{}/task", pid_))) {
    if (known.contains(tid)) continue;
    const int error = seize(tid);
    if (error == 0) calls_before_[tid] = find_sleeping_call(tid);
    // That also works for one that we have seized before, or that has taken the leader's id by exec.
    if (ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr) == 0) {
      threads_.stopping.insert(tid);
    } else if (error == EINTR) {
      std::erase_if(threads_.stopped, [](const StoppedThread& thread) {
        return find_stop(thread.tid).value_or(ThreadStop{}).kind == ThreadStop::Kind::gone;
      });
      return true;
    } else if (const ProcessStatus status(tid);
               !status.text("State").empty() && status.text("State").find_first_of("ZX") != 0) {
      const std::string refusal = explain_refusal(tid, error);
      await_stops(); // The others must not be left with the EINTR that stopping them has caused.
      fail("{}", refusal);
    }
  }
  return !threads_.stopping.empty();
}

void StoppedProcess::take_stops() {
  std::erase_if(threads_.stopping, [&](uint32_t tid) {
    const std::optional<ThreadStop> stop = find_stop(tid);
    // A leader that has exited before the other threads is never reported.
    if (!stop) return tid == pid_ && ProcessStatus(tid).text("State").starts_with('Z');
    const std::optional<Registers> registers = Registers::of(tid);
    if (!registers) return stop->kind == ThreadStop::Kind::gone;
    StoppedThread& thread = threads_.stopped.emplace_back(StoppedThread{tid, *stop, *registers});
    notice_partial_write(thread, calls_before_[tid]);
    if (thread.registers.call_result() == -EINTR)
      hide_interruption(thread, ProcessMemory(tid), calls_before_[tid]);
    return true;
  });
}

bool StoppedProcess::is_any_stuck() const {
  return std::ranges::any_of(threads_.stopping,
                             [](uint32_t tid) { return ProcessStatus(tid).text("State").starts_with('D'); });
}

/// A thread that waits for a disk, or for its child of vfork, can't stop. The others don't wait with it.
void StoppedProcess::await_stops() {
  const auto start = std::chrono::steady_clock::now();
  for (take_stops(); !threads_.stopping.empty(); take_stops()) {
    if (await_stop(*threads_.stopping.begin(), 2ms) || !is_any_stuck()) continue;
    const auto waited = std::chrono::steady_clock::now() - start;
    // But one whose write we can't finish yet was waiting anyway.
    threads_.release([&](const StoppedThread& thread) {
      return !thread.partial_write || thread.partial_write->finisher || threads_.write_finisher ||
             waited > 1s;
    });
    if (waited > 10s)
      fail("its thread {} has been in an uninterruptible wait for 10 seconds. Try again later",
           *threads_.stopping.begin());
  }
}

} // namespace tracer::recorder
