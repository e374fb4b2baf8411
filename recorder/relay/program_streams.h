// The board's side of remote/desk_streams.h: pipes, and a pseudo-terminal if the desk has a terminal.
#pragma once

#include "recorder/remote/streams.h"

#include <array>

namespace tracer::recorder::remote {

class ProgramStreams {
public:
  ProgramStreams(const Launch& launch, Streams& streams);

  /// Gives them to the calling process, with a process group of its own.
  void adopt_in_child() const;
  void close_child_ends();

  void resize(const winsize& window) const;
  termios modes() const;

private:
  bool open_terminal();

  termios first_modes_;
  Fd terminal_;
  Fd terminal_child_end_;
  std::array<Fd, 3> child_ends_;
};

/// Has the kernel send us SIGIO when it becomes ready, and makes it non-blocking.
Fd signalling(Fd fd);

} // namespace tracer::recorder::remote
