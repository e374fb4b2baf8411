#include "recorder/remote/desk_streams.h"

#include <sys/stat.h>
#include <unistd.h>

namespace tracer::recorder::remote {
namespace {

/// Then they must share a stream, or their lines would change places.
bool errors_go_with_output() {
  struct stat output = {};
  struct stat error = {};
  return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
         output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

StreamKind kind_of(int stream) {
  if (stream == STDERR_FILENO && errors_go_with_output()) return StreamKind::same_as_output;
  return isatty(stream) ? StreamKind::terminal : StreamKind::pipe;
}

} // namespace

DeskStreams::DeskStreams() {
  for (int stream = 0; stream < 3 && !terminal_; stream++)
    if (tcgetattr(stream, &first_modes_) == 0) terminal_ = duplicate(stream);
  modes_ = first_modes_;
}

void DeskStreams::describe(Launch& launch) const {
  for (int stream = 0; stream < 3; stream++) launch.streams.push_back(kind_of(stream));
  launch.modes = first_modes_;
  launch.window = window();
  if (const char* type = getenv("TERM"); type && terminal_)
    launch.variables.push_back(std::string("TERM=") + type);
}

winsize DeskStreams::window() const {
  winsize size = {};
  if (terminal_) ioctl(terminal_.get(), TIOCGWINSZ, &size);
  return size;
}

void DeskStreams::follow(const termios& modes) {
  if (!terminal_) return;
  termios wanted = modes_;
  wanted.c_iflag = modes.c_iflag;
  wanted.c_oflag = (modes.c_oflag & ~OPOST) | (first_modes_.c_oflag & OPOST);
  wanted.c_lflag = modes.c_lflag & ~EXTPROC;
  std::memcpy(wanted.c_cc, modes.c_cc, sizeof wanted.c_cc);
  wanted.c_cc[VMIN] = 1; // The board's terminal does the waiting.
  wanted.c_cc[VTIME] = 0;
  const bool is_set = wanted.c_iflag == modes_.c_iflag && wanted.c_oflag == modes_.c_oflag &&
                      wanted.c_cflag == modes_.c_cflag && wanted.c_lflag == modes_.c_lflag &&
                      std::memcmp(wanted.c_cc, modes_.c_cc, sizeof wanted.c_cc) == 0;
  if (!is_set && tcgetpgrp(terminal_.get()) == getpgrp() && tcsetattr(terminal_.get(), TCSANOW, &wanted) == 0)
    modes_ = wanted;
}

} // namespace tracer::recorder::remote
