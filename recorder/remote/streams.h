// Byte streams that share a link. Each has a source on one side and a sink on the other, and behaves as a
// pipe does: a slow reader holds up its own writer alone, and either end notices when the other closes.
#pragma once

#include "recorder/remote/link.h"

#include <map>

namespace tracer::recorder::remote {

enum class Stream : uint8_t { input, output, error, to_gdbserver, from_gdbserver };

/// The descriptors may be blocking ones that other processes share.
class Streams {
public:
  explicit Streams(Link& link) : link_(link) {}

  /// A keyboard is only read while we are in the foreground, and its Ctrl-D doesn't end the stream.
  void add_source(Stream stream, Fd fd, bool is_keyboard = false);
  void add_sink(Stream stream, Fd fd);

  /// From now on a link that stalls holds up no writer: what finds no more room is discarded. That is always
  /// so once the link is closed.
  void outlast_link();
  uint64_t discarded() const { return discarded_; }

  /// False if the frame is not about a stream.
  bool take_frame(const Frame& frame);
  /// Reads and writes what it can.
  void pump();
  void add_waits(std::vector<pollfd>& waits) const;

  /// Sends what the sources hold now, and closes them.
  void drain_sources();
  /// Waits a moment for the sinks. Returns whether they have taken all that has come.
  bool drain_sinks();

private:
  struct Source {
    Fd fd;
    bool is_keyboard = false;
    size_t in_flight = 0;

    bool may_be_read(size_t window) const;
  };
  struct Sink {
    Fd fd;
    std::string waiting = {};
    bool has_ended = false;
  };

  void read_source(Stream stream, Source& source, size_t window);
  void discard_from(Source& source);
  void write_sink(Stream stream, Sink& sink, int wait_ms);

  Link& link_;
  std::map<Stream, Source> sources_;
  std::map<Stream, Sink> sinks_;
  size_t window_ = 256 << 10; ///< How much a source may send that its sink hasn't written yet.
  bool outlasts_link_ = false;
  uint64_t discarded_ = 0;
};

} // namespace tracer::recorder::remote
