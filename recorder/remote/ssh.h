// The user's ssh, with a shell on the board at its other end.
#pragma once

#include "recorder/system/program.h"
#include "utils/file.h"

namespace tracer::recorder::remote {

/// As they would be typed, for a hint.
std::string options_to_reach(const RemoteOptions& remote);

class Ssh {
public:
  explicit Ssh(const RemoteOptions& options);
  ~Ssh() { close(); }
  Ssh(const Ssh&) = delete;

  /// The shell's standard input and output.
  int socket() const { return socket_.get(); }

  /// Gives it a moment to end, and then kills it. Returns its status, as a shell reports it.
  int close();

private:
  Fd socket_;
  int pid_ = -1;
  int status_ = 0;
};

} // namespace tracer::recorder::remote
