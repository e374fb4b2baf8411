#include "recorder/inject/guardian.h"

#include "recorder/inject/attachment.h"
#include "utils/packing.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace tracer::recorder {
namespace {

using NewsKind = Guardian::News::Kind;

/// Pipes and locks must go with the recorder.
void leave_recorder(std::initializer_list<int> kept) {
  prctl(PR_SET_PDEATHSIG, SIGCONT); // If it has been stopped, nobody else would let it detach.
  setsid();
  prctl(PR_SET_NAME, "tracer-guard");
  sigset_t blocked;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGCONT);
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
  signal(SIGCHLD, SIG_DFL);
  for (const uint32_t number : numbered_entries("/proc/self/fd"))
    if (std::ranges::find(kept, static_cast<int>(number)) == kept.end()) close(static_cast<int>(number));
  close(STDIN_FILENO);
  for (int stream = 0; stream < 3; stream++) try_open_file("/dev/null", O_RDWR).release();
}

/// What the guardian does.
class Guard {
public:
  Guard(const Program& program, SharedMemory& memory, const Fd& recorder, const Fd& stacks)
      : program_(program), memory_(memory), recorder_(recorder), stacks_(stacks) {}

  void run(Guardian::Task task) {
    std::string failure;
    try {
      attachment_.emplace(program_, memory_);
      if (task == Guardian::Task::attach) follow_process();
    } catch (const std::exception& error) {
      failure = error.what();
    }
    memory_.end_session();
    const std::string why_patched = attachment_ ? attachment_->detach() : "";
    attachment_.reset();
    failure.empty() ? tell(NewsKind::detached, why_patched) : tell(NewsKind::failed, failure);
    // The process keeps its mappings of the rings, but need not keep their contents.
    for (char request = 0; recv(recorder_.get(), &request, 1, 0) > 0;) continue;
    if (task == Guardian::Task::attach) memory_.discard_slots();
  }

private:
  using State = abi::Injection::State;

  void tell(NewsKind kind, const std::string& text = "") const {
    const std::string message = static_cast<char>(kind) + text;
    send(recorder_.get(), message.data(), message.size(), MSG_NOSIGNAL);
    __atomic_add_fetch(&memory_.session().doorbell, 1, __ATOMIC_SEQ_CST);
    wake(memory_.session().doorbell);
  }

  /// Returns false once the recorder has asked us to detach, or has died.
  bool pause(int milliseconds) const {
    pollfd watched[] = {{recorder_.get(), POLLIN, 0}, {socket_ ? socket_->descriptor() : -1, POLLIN, 0}};
    poll(watched, std::size(watched), milliseconds);
    if (watched[1].revents) socket_->serve(memory_.file());
    return watched[0].revents == 0;
  }

  bool is_alive() const { return thread_exists(program_.pid, program_.pid) && !is_zombie(program_.pid); }

  /// Through each program that it runs.
  void follow_process() {
    // The recorder's own socket can't be reached from there.
    if (const uint32_t tid = live_thread_of(program_.pid); network_of(tid) != network_of(getpid()))
      socket_.emplace(memory_.listen_in_network_of(tid));
    do {
      try {
        if (!follow_program()) return;
      } catch (const ProgramHasGone&) {
        if (!has_injected_ && !is_alive()) throw;
      }
    } while (pause(1) && is_alive());
  }

  /// Returns false if we are to detach, and true when the program has ended or been replaced.
  bool follow_program() {
    // On a busy machine a thread may get no CPU for a while. The process runs on meanwhile.
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    while (const std::optional<std::string_view> activity = attachment_->inject()) {
      if (std::chrono::steady_clock::now() > end)
        fail("it has been {} for 10 seconds. Try again later", *activity);
      if (!pause(20)) return false;
    }
    if (!std::exchange(has_injected_, true)) tell(NewsKind::injected);
    for (std::optional<State> state; (state = attachment_->state());) {
      if (state == State::failed)
        fail("its runtime can't open the recorder's shared memory, or can't make code. Check that it has a "
             "file descriptor and address space to spare, with `prlimit --pid {}`",
             program_.pid);
      if (state == State::planned) {
        attachment_->patch([this](const auto& stacks) {
          const std::string batch = pack(stacks);
          write_fully(stacks_.get(), pack(batch.size()) + batch);
        });
        tell(NewsKind::attached);
      }
      if (!pause(state == State::running ? 20 : 1)) return false;
    }
    return true;
  }

  const Program& program_;
  SharedMemory& memory_;
  const Fd& recorder_;
  const Fd& stacks_;
  std::optional<Attachment> attachment_;
  std::optional<SessionSocket> socket_;
  bool has_injected_ = false;
};

} // namespace

Guardian::Guardian(const Program& program, SharedMemory& memory)
    : stacks_(memfd_create("stacks", MFD_CLOEXEC)) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 || (pid_ = fork()) < 0)
    fail("no process can be started to attach: {}", errno_text(errno));
  socket_.reset(ends[pid_ == 0]);
  close(ends[pid_ != 0]);
  if (pid_ != 0) return;
  leave_recorder({socket_.get(), stacks_.get(), memory.file().get()});
  if (Task task{}; recv(socket_.get(), &task, sizeof task, 0) == sizeof task && task != Task{})
    Guard(program, memory, socket_, stacks_).run(task);
  _exit(0);
}

Guardian::~Guardian() {
  socket_.reset();
  kill(pid_, SIGCONT);
  waitpid(pid_, nullptr, 0);
}

void Guardian::begin(Task task) const { send(socket_.get(), &task, sizeof task, MSG_NOSIGNAL); }

std::optional<Guardian::News> Guardian::take_news(bool waits) {
  if (siginfo_t stop = {}; waitid(P_PID, pid_, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid)
    kill(pid_, SIGCONT);
  if (pollfd socket{socket_.get(), POLLIN, 0}; waits) poll(&socket, 1, 20);
  char message[1024];
  const ssize_t size = recv(socket_.get(), message, sizeof message, MSG_DONTWAIT);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
  if (size <= 0) return News{NewsKind::died, ""};
  return News{static_cast<NewsKind>(message[0]), {message + 1, message + size}};
}

void Guardian::ask_to_detach() const { send(socket_.get(), "", 1, MSG_NOSIGNAL); }

std::vector<StackCopy> Guardian::take_stacks() {
  struct stat status = {};
  if (fstat(stacks_.get(), &status) != 0) return {};
  std::string bytes(static_cast<size_t>(status.st_size - stacks_taken_), '\0');
  const ssize_t size = pread(stacks_.get(), bytes.data(), bytes.size(), static_cast<off_t>(stacks_taken_));
  ByteReader reader(as_bytes(bytes).first(static_cast<size_t>(std::max<ssize_t>(size, 0))));
  std::vector<StackCopy> stacks;
  size_t whole = 0;
  try {
    for (; !reader.at_end(); whole = reader.offset())
      for (StackCopy& stack : unpack<std::vector<StackCopy>>(reader.text(reader.varint())))
        stacks.push_back(std::move(stack));
  } catch (const Error&) { // The rest is still being written.
  }
  stacks_taken_ += whole;
  return stacks;
}

} // namespace tracer::recorder
