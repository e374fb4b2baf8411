// Frames over a pair of descriptors: a kind, a 32-bit size, and that many bytes. It never blocks, so the two
// ends can't both be stuck writing.
#pragma once

#include "recorder/remote/protocol.h"

#include <poll.h>

namespace tracer::recorder::remote {

struct Frame {
  FrameKind kind;
  std::string payload;
};

class Link {
public:
  Link(Fd input, Fd output);

  /// Queues it for `pump`, unless the link is closed.
  template <typename... Values>
  void send(FrameKind kind, const Values&... values) {
    send_bytes(kind, pack(values...));
  }
  void send_bytes(FrameKind kind, std::string_view payload);

  /// Writes what it can.
  void flush();
  /// Writes and reads what it can. Returns whether anything came.
  bool pump();
  /// The next whole frame that has come. Fails on one that can't be a frame.
  std::optional<Frame> receive();
  /// Frames that came before may still be received.
  bool is_closed() const { return is_closed_; }
  void close();
  /// How many bytes wait to be written.
  size_t backlog() const { return outgoing_.size(); }
  /// Whether none of them has been taken for a while.
  bool is_stalled() const;

  /// What `poll` should wait for before the next `pump`.
  void add_waits(std::vector<pollfd>& waits) const;

private:
  Fd input_;
  Fd output_;
  std::string incoming_;
  std::string outgoing_;
  uint64_t last_progress_ = 0;
  bool is_closed_ = false;
};

void add_file_flags(const Fd& fd, int flags);
/// A copy above the standard streams, which exec closes.
Fd duplicate(int fd);

} // namespace tracer::recorder::remote
