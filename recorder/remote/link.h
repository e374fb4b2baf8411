// Frames over a pair of descriptors: a kind, a 32-bit size, and that many bytes. It never blocks, so the two
// ends can't both be stuck writing.
#pragma once

#include "recorder/remote/packing.h"

#include <poll.h>

namespace tracer::recorder::remote {

struct Frame {
  FrameKind kind;
  std::string payload;

  ByteReader reader() const { return ByteReader(as_bytes(payload), "a message over the link"); }
};

class Link {
public:
  Link(Fd input, Fd output);

  /// Queues it for `pump`.
  template <typename... Values>
  void send(FrameKind kind, const Values&... values) {
    const size_t start = begin_frame(kind);
    (put(outgoing_, values), ...);
    end_frame(start);
  }

  /// Writes and reads what it can. Returns whether anything came.
  bool pump();
  /// The next whole frame that has come. Fails on one that can't be a frame.
  std::optional<Frame> receive();
  /// Frames that came before may still be received.
  bool is_closed() const { return is_closed_; }

  /// What `poll` should wait for before the next `pump`.
  void add_waits(std::vector<pollfd>& waits) const;

private:
  size_t begin_frame(FrameKind kind);
  void end_frame(size_t start);
  void write_some();

  Fd input_;
  Fd output_;
  std::string incoming_;
  std::string outgoing_;
  bool is_closed_ = false;
};

void add_file_flags(const Fd& fd, int flags);
/// A copy above the standard streams, which exec closes.
Fd duplicate(int fd);

} // namespace tracer::recorder::remote
