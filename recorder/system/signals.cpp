#include "recorder/system/signals.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

namespace tracer::recorder {
namespace {

uint32_t* doorbell_to_ring;
int ignored_sender;
std::atomic<uint32_t> pending;

void ring(int, siginfo_t*, void*) { __atomic_add_fetch(doorbell_to_ring, 1, __ATOMIC_SEQ_CST); }

void note_signal(int signal, siginfo_t* info, void* context) {
  if (info->si_code > 0 || info->si_pid != ignored_sender) pending |= 1U << signal;
  ring(signal, info, context);
}

[[noreturn]] void run_probe(int socket) {
  prctl(PR_SET_NAME, "signal-probe");
  // A pipe that it held would stay open after the recorder's end.
  for (int stream = 0; stream < 3; stream++)
    if (stream != socket) close(stream);
  for (char signal = 0; read(socket, &signal, 1) == 1;) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, signal);
    const timespec time_to_arrive{0, 20'000'000};
    const char got = sigtimedwait(&wanted, nullptr, &time_to_arrive) == signal ? 1 : 0;
    send(socket, &got, 1, MSG_NOSIGNAL);
  }
  _exit(0);
}

} // namespace

GroupSignalProbe::GroupSignalProbe() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
  socket_.reset(ends[0]);
  const Fd theirs(ends[1]);
  sigset_t blocked;
  sigset_t previous;
  sigemptyset(&blocked);
  for (const int signal : relayed_signals) sigaddset(&blocked, signal);
  sigprocmask(SIG_BLOCK, &blocked, &previous);
  if ((pid_ = fork()) == 0) {
    socket_.reset();
    run_probe(theirs.get());
  }
  sigprocmask(SIG_SETMASK, &previous, nullptr);
}

GroupSignalProbe::~GroupSignalProbe() {
  if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
}

bool GroupSignalProbe::also_got(int signal) const {
  char byte = static_cast<char>(signal);
  return send(socket_.get(), &byte, 1, MSG_NOSIGNAL) == 1 && read(socket_.get(), &byte, 1) == 1 && byte;
}

SignalRelay::SignalRelay(const GroupSignalProbe& group_probe, SharedMemory& memory, Target& target,
                         uint32_t program_pid)
    : group_probe_(group_probe), target_(target) {
  doorbell_to_ring = &memory.session().doorbell;
  ignored_sender = static_cast<int>(program_pid);
  pending = 0;
  for (const int signal : relayed_signals) install(signal, note_signal);
  // The last two make a failed write return its error.
  for (const int signal : {SIGCHLD, SIGPIPE, SIGXFSZ}) install(signal, ring);
}

SignalRelay::~SignalRelay() {
  for (const auto& [signal, action] : previous_) sigaction(signal, &action, nullptr);
}

void SignalRelay::install(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action = {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  previous_.emplace_back().first = signal;
  sigaction(signal, &action, &previous_.back().second);
}

void SignalRelay::pass_on() const {
  const uint32_t received = pending.exchange(0);
  for (const int signal : relayed_signals)
    if (received >> signal & 1) target_.pass_signal(signal, group_probe_.also_got(signal));
}

bool SignalRelay::was_asked_to_stop() const {
  return pending & (1U << SIGINT | 1U << SIGQUIT | 1U << SIGTERM);
}

} // namespace tracer::recorder
