#include "cmds/capture/relay/program_streams.h"

#include "utils/base/error.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

namespace tracer::capture::remote {

Fd signalling(Fd fd) {
  fcntl(fd.get(), F_SETOWN, getpid());
  add_file_flags(fd, O_ASYNC | O_NONBLOCK);
  return fd;
}

ProgramStreams::ProgramStreams(const Launch& launch, Streams& streams) : first_modes_(launch.modes) {
  const bool has_terminal = std::ranges::count(launch.streams, StreamKind::terminal) && open_terminal();
  resize(launch.window);
  for (int number = 0; number < 3; number++) {
    const bool is_input = number == STDIN_FILENO;
    Fd ours;
    if (launch.streams.at(number) == StreamKind::same_as_output) {
      child_ends_[number] = duplicate(child_ends_[STDOUT_FILENO].get());
      continue;
    }
    if (launch.streams[number] == StreamKind::terminal && has_terminal) {
      ours = duplicate(terminal_.get());
      child_ends_[number] = duplicate(terminal_child_end_.get());
    } else {
      int ends[2];
      if (pipe2(ends, O_CLOEXEC) != 0) fail("no pipe can be made: {}", errno_text(errno));
      ours.reset(ends[is_input]);
      child_ends_[number].reset(ends[!is_input]);
    }
    if (is_input)
      streams.add_sink(Stream::input, signalling(std::move(ours)));
    else
      streams.add_source(static_cast<Stream>(number), signalling(std::move(ours)));
  }
}

bool ProgramStreams::open_terminal() {
  Fd terminal(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!terminal || unlockpt(terminal.get()) != 0) return false;
  setsid(); // Unless we lead a session already. The terminal then becomes ours as it is opened.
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

} // namespace tracer::capture::remote
