// Lends our standard streams to a program on a board. Where they are a terminal it gets one too, which leaves
// echo, line editing and Ctrl-C to ours, and whose modes ours follows.
#pragma once

#include "recorder/remote/streams.h"

namespace tracer::recorder::remote {

class DeskStreams {
public:
  DeskStreams();
  ~DeskStreams() { restore(); }
  DeskStreams(const DeskStreams&) = delete;

  void describe(Launch& launch) const;

  winsize window() const;
  void follow(const termios& modes);
  /// Puts the terminal's modes back, until the next `follow`.
  void restore() { follow(first_modes_); }

private:
  Fd terminal_;
  termios first_modes_ = {};
  termios modes_ = {};
};

} // namespace tracer::recorder::remote
