#include "recorder/system/signals.h"

#include "recorder/system/clock.h"
#include "recorder/system/procfs.h"
#include "utils/error.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

namespace tracer::recorder {
namespace {

constexpr int requests_to_stop[] = {SIGINT, SIGQUIT, SIGTERM};

uint32_t* doorbell_to_ring;
/// Who has sent SIGCHLD by hand, or -1. It is the one signal that we don't block.
std::atomic<int> sigchld_sender;
bool has_relayed_request_to_stop;

void on_sigchld(int, siginfo_t* info, void*) {
  if (info->si_code <= 0) sigchld_sender = info->si_pid;
  __atomic_add_fetch(doorbell_to_ring, 1, __ATOMIC_SEQ_CST);
}

sigset_t all_signals() {
  sigset_t set;
  sigfillset(&set);
  return set;
}

void change_mask(int how, int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  sigprocmask(how, &set, nullptr);
}

/// Has the signal's default action happen to us now.
void take_default_action(int number) {
  const auto previous = signal(number, SIG_DFL);
  kill(getpid(), number);
  change_mask(SIG_UNBLOCK, number);
  change_mask(SIG_BLOCK, number);
  signal(number, previous);
}

std::optional<Signal> take_pending_signal() {
  const sigset_t all = all_signals();
  const timespec no_wait{};
  for (siginfo_t info; sigtimedwait(&all, &info, &no_wait) > 0;) {
    const bool is_from_kernel = info.si_code > 0;
    if (is_from_kernel && (info.si_signo == SIGCHLD || info.si_signo == SIGXCPU)) continue; // About us.
    return Signal{.number = info.si_signo,
                  .sender = is_from_kernel ? 0 : info.si_pid,
                  .has_value = info.si_code == SI_QUEUE,
                  .value = reinterpret_cast<uintptr_t>(info.si_value.sival_ptr)};
  }
  return std::nullopt;
}

bool is_stop_signal(int number) { return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU; }

/// Whether any of its threads is in one of these states, by their letters in proc(5).
bool is_in_state(uint32_t pid, std::string_view letters) {
  return std::ranges::any_of(numbered_entries(fmt::format("/proc/{}/task", pid)), [&](uint32_t tid) {
    constexpr std::string_view label = "\nState:\t";
    const std::string status = try_read_file(fmt::format("/proc/{}/task/{}/status", pid, tid)).value_or("");
    const size_t line = status.find(label);
    return line != std::string::npos && letters.find(status[line + label.size()]) != std::string_view::npos;
  });
}

bool is_stopped(uint32_t pid) { return is_in_state(pid, "T"); }

struct ProbeRequest {
  bool wants_signals; ///< The answer is those, and then an empty one.
  uint32_t watched_pid;
  int patience_ms;
};

[[noreturn]] void run_probe(int socket, pid_t recorder) {
  prctl(PR_SET_NAME, "signal-probe");
  close(STDIN_FILENO); // The list leaves out zero.
  for (const uint32_t fd : numbered_entries("/proc/self/fd"))
    if (static_cast<int>(fd) != socket) close(static_cast<int>(fd));
  const sigset_t all = all_signals();
  pollfd signals{signalfd(-1, &all, 0), POLLIN, 0};
  pollfd requests{socket, POLLIN, 0};
  const auto answer = [&](const Signal& signal) { send(socket, &signal, sizeof signal, MSG_NOSIGNAL); };
  answer({});
  for (ProbeRequest request; read(socket, &request, sizeof request) == sizeof request;) {
    if (!request.wants_signals) {
      constexpr int interval_ms = 50;
      while (request.watched_pid && poll(&requests, 1, interval_ms) == 0)
        if (!is_stopped(request.watched_pid)) kill(recorder, SIGCONT);
      continue;
    }
    poll(&signals, 1, request.patience_ms);
    while (const std::optional<Signal> signal = take_pending_signal()) answer(*signal);
    answer({});
  }
  _exit(0);
}

} // namespace

GroupSignalProbe::GroupSignalProbe() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    fail("the recorder can't make a socket: {}. Check `ulimit -n`", errno_text(errno));
  socket_.reset(ends[0]);
  const Fd theirs(ends[1]);
  const sigset_t all = all_signals();
  const pid_t recorder = getpid();
  sigset_t previous;
  sigprocmask(SIG_BLOCK, &all, &previous);
  if ((pid_ = fork()) == 0) {
    socket_.reset();
    run_probe(theirs.get(), recorder);
  }
  sigprocmask(SIG_SETMASK, &previous, nullptr);
  if (pid_ < 0) fail("the recorder can't start a process: {}. Check `ulimit -u`", errno_text(errno));
}

GroupSignalProbe::~GroupSignalProbe() {
  if (kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
}

std::vector<Signal> GroupSignalProbe::take_signals(int patience_ms) const {
  const ProbeRequest request{true, 0, patience_ms};
  send(socket_.get(), &request, sizeof request, MSG_NOSIGNAL);
  return read_answer();
}

void GroupSignalProbe::continue_us_with(uint32_t pid) const {
  const ProbeRequest request{false, pid, 0};
  send(socket_.get(), &request, sizeof request, MSG_NOSIGNAL);
}

std::vector<Signal> GroupSignalProbe::read_answer() const {
  std::vector<Signal> signals;
  for (pollfd readable{socket_.get(), POLLIN, 0};;) {
    if (constexpr int patience_ms = 50; poll(&readable, 1, patience_ms) != 1) {
      if (is_stopped(pid_)) kill(pid_, SIGCONT); // The group got SIGSTOP, and we alone were continued.
      continue;
    }
    Signal signal;
    if (read(socket_.get(), &signal, sizeof signal) != sizeof signal || signal.number == 0) return signals;
    signals.push_back(signal);
  }
}

SignalWaker::SignalWaker(uint32_t& doorbell)
    : doorbell_(doorbell), stop_(eventfd(0, EFD_CLOEXEC)), events_(epoll_create1(EPOLL_CLOEXEC)) {
  const sigset_t all = all_signals();
  signals_.reset(signalfd(-1, &all, SFD_CLOEXEC));
  for (const int fd : {signals_.get(), stop_.get()}) {
    // By the edge, since a signal stays pending until the main thread takes it.
    epoll_event event{EPOLLIN | EPOLLET, {.fd = fd}};
    if (epoll_ctl(events_.get(), EPOLL_CTL_ADD, fd, &event) != 0) return;
  }
  sigset_t previous;
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  const auto start = [](void* self) -> void* {
    static_cast<const SignalWaker*>(self)->run();
    return nullptr;
  };
  if (pthread_t thread{}; pthread_create(&thread, &small, start, this) == 0) thread_ = thread;
  pthread_attr_destroy(&small);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

SignalWaker::~SignalWaker() {
  if (thread_ && eventfd_write(stop_.get(), 1) == 0) pthread_join(*thread_, nullptr);
}

void SignalWaker::run() const {
  for (epoll_event event{};;) {
    const int count = epoll_wait(events_.get(), &event, 1, -1);
    if (count == 1 ? event.data.fd == stop_.get() : errno != EINTR) return;
    __atomic_add_fetch(&doorbell_, 1, __ATOMIC_SEQ_CST);
    wake(doorbell_);
  }
}

SignalRelay::SignalRelay(const GroupSignalProbe& group_probe, SharedMemory& memory, SignalTaker& target)
    : group_probe_(group_probe), session_(memory.session()), target_(target),
      waker_(memory.session().doorbell) {
  group_probe.await_start();
  doorbell_to_ring = &memory.session().doorbell;
  sigchld_sender = -1;
  struct sigaction action = {};
  action.sa_sigaction = on_sigchld;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGCHLD, &action, nullptr);
  // The kernel then queues them for us, and a failed write returns its error. A fault of ours still kills us.
  sigset_t blocked = all_signals();
  sigdelset(&blocked, SIGCHLD);
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
}

SignalRelay::~SignalRelay() { signal(SIGCHLD, SIG_DFL); }

bool SignalRelay::receive(std::vector<Signal>& signals) const {
  bool has_any = false;
  if (const int sender = sigchld_sender.exchange(-1); sender >= 0) {
    signals.push_back({.number = SIGCHLD, .sender = sender});
    has_any = true;
  }
  while (const std::optional<Signal> signal = take_pending_signal()) {
    if (signal->sender == getpid() || signal->sender == group_probe_.pid()) continue;
    // These cancel each other, as they have in the probe's queue.
    std::erase_if(signals, [&](const Signal& earlier) {
      return (signal->number == SIGCONT && is_stop_signal(earlier.number)) ||
             (earlier.number == SIGCONT && is_stop_signal(signal->number));
    });
    signals.push_back(*signal);
    has_any = true;
  }
  return has_any;
}

/// A service manager signals the processes of a group one by one, so this waits while the sender is busy.
std::vector<Signal> SignalRelay::await_twins(const Signal& first) const {
  constexpr uint64_t time_to_arrive = 20'000'000;
  const uint64_t start = monotonic_now();
  for (;;) {
    const bool may_send_more = !first.has_value && monotonic_now() - start < time_to_arrive &&
                               (first.sender == 0 || is_in_state(first.sender, "RD"));
    std::vector<Signal> twins = group_probe_.take_signals(may_send_more ? 1 : 0);
    if (!may_send_more || !twins.empty()) return twins;
  }
}

void SignalRelay::pass_on() const {
  std::vector<Signal> ours;
  if (!receive(ours)) return;
  std::vector<Signal> probes = await_twins(ours.front());
  // Both lists must end at the same moment.
  constexpr int most_rounds = 100;
  for (int round = 0; round < most_rounds && receive(ours); round++)
    std::ranges::copy(group_probe_.take_signals(0), std::back_inserter(probes));

  for (Signal& signal : ours) {
    const bool is_queued = signal.number >= SIGRTMIN; // The others merge while they wait.
    const auto twin = std::ranges::find_if(probes, [&](const Signal& other) {
      return other.number == signal.number && other.sender == signal.sender;
    });
    signal.went_to_group = twin != probes.end();
    if (signal.went_to_group && is_queued) probes.erase(twin);
    target_.pass_signal(signal);
    has_relayed_request_to_stop |= std::ranges::count(requests_to_stop, signal.number) > 0;
  }
}

void SignalRelay::follow_stop(const Deputy::Round& round) const {
  const std::optional<Stop> stop = target_.take_stop();
  if (!stop) return;
  group_probe_.continue_us_with(stop->local_pid);
  Deputy deputy(round, session_.doorbell);
  take_default_action(stop->signal);
  if (const int fatal_signal = deputy.take_over()) take_default_action(fatal_signal);
  group_probe_.continue_us_with(0);
}

void SignalRelay::program_has_ended() { change_mask(SIG_UNBLOCK, SIGTSTP); }

bool was_asked_to_stop() {
  sigset_t pending;
  sigpending(&pending);
  return std::ranges::any_of(requests_to_stop, [&](int number) { return sigismember(&pending, number); });
}

bool was_ever_asked_to_stop() { return has_relayed_request_to_stop || was_asked_to_stop(); }

void unblock_signals() {
  while (take_pending_signal()) continue;
  const sigset_t all = all_signals();
  sigprocmask(SIG_UNBLOCK, &all, nullptr);
}

int end_like(ExitStatus status) {
  if (status.signal) {
    prctl(PR_SET_DUMPABLE, 0UL); // RLIMIT_CORE wouldn't keep it from a core handler.
    take_default_action(status.signal);
  }
  return status.number(); // The first process of a container survives its own signals.
}

} // namespace tracer::recorder
