#include "recorder/relay/program_streams.h"

#include "utils/error.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

namespace tracer::recorder::remote {
namespace {

/// Our end, and the child's.
std::pair<Fd, Fd> open_pipe(bool child_reads) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail("no pipe can be made: {}", errno_text(errno));
  return {Fd(ends[child_reads]), Fd(ends[!child_reads])};
}

} // namespace

Fd signalling(Fd fd) {
  fcntl(fd.get(), F_SETOWN, getpid());
  add_file_flags(fd, O_ASYNC | O_NONBLOCK);
  return fd;
}

ProgramStreams::ProgramStreams(const Launch& launch, Streams& streams) : first_modes_(launch.modes) {
  const bool has_terminal = std::ranges::count(launch.streams, StreamKind::terminal) && open_terminal();
  resize(launch.window);
  const auto connect = [&](Stream stream, StreamKind kind) {
    const bool is_input = stream == Stream::input || stream == Stream::to_gdbserver;
    auto [ours, theirs] = kind == StreamKind::terminal && has_terminal
                              ? std::pair(duplicate(terminal_.get()), duplicate(terminal_child_end_.get()))
                              : open_pipe(is_input);
    if (is_input)
      streams.add_sink(stream, signalling(std::move(ours)));
    else
      streams.add_source(stream, signalling(std::move(ours)));
    return std::move(theirs);
  };
  if (launch.options.debugger.is_wanted) {
    // It gives the program its own standard error, for both kinds of output.
    child_ends_ = {connect(Stream::to_gdbserver, StreamKind::pipe),
                   connect(Stream::from_gdbserver, StreamKind::pipe),
                   connect(Stream::output, launch.streams.at(1))};
    return;
  }
  child_ends_[0] = connect(Stream::input, launch.streams.at(0));
  child_ends_[1] = connect(Stream::output, launch.streams.at(1));
  child_ends_[2] = launch.streams.at(2) == StreamKind::same_as_output
                       ? duplicate(child_ends_[1].get())
                       : connect(Stream::error, launch.streams[2]);
}

bool ProgramStreams::open_terminal() {
  Fd terminal(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!terminal || unlockpt(terminal.get()) != 0) return false;
  // We lead a session, so the terminal becomes ours as it is opened.
  terminal_child_end_.reset(open(ptsname(terminal.get()), O_RDWR | O_CLOEXEC));
  if (!terminal_child_end_) return false;
  termios modes = first_modes_;
  modes.c_lflag |= EXTPROC; // The desk's terminal edits the input, and translates the output.
  modes.c_oflag &= ~OPOST;
  tcsetattr(terminal_child_end_.get(), TCSANOW, &modes);
  terminal_ = std::move(terminal);
  return true;
}

void ProgramStreams::adopt_in_child() const {
  for (int number = 0; number < 3; number++) dup2(child_ends_[number].get(), number);
  setpgid(0, 0);
  if (!terminal_) return;
  const auto previous = signal(SIGTTOU, SIG_IGN);
  tcsetpgrp(terminal_child_end_.get(), getpid());
  signal(SIGTTOU, previous);
}

void ProgramStreams::close_child_ends() {
  for (Fd& end : child_ends_) end.reset();
}

void ProgramStreams::resize(const winsize& window) const {
  if (terminal_) ioctl(terminal_.get(), TIOCSWINSZ, &window);
}

termios ProgramStreams::modes() const {
  termios modes = first_modes_;
  if (terminal_) tcgetattr(terminal_.get(), &modes);
  return modes;
}

} // namespace tracer::recorder::remote
