#include "recorder/remote/streams.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace tracer::recorder::remote {
namespace {

short ready_events(const Fd& fd, short events, int wait_ms = 0) {
  pollfd wait{fd.get(), events, 0};
  poll(&wait, 1, wait_ms);
  return wait.revents;
}

} // namespace

bool Streams::Source::may_be_read(size_t window) const {
  const pid_t foreground = is_keyboard ? tcgetpgrp(fd.get()) : -1;
  return fd && in_flight < window && (foreground < 0 || foreground == getpgrp());
}

void Streams::add_source(Stream stream, Fd fd, bool is_keyboard) {
  sources_[stream] = {std::move(fd), is_keyboard};
}

void Streams::add_sink(Stream stream, Fd fd) { sinks_[stream] = {std::move(fd)}; }

bool Streams::take_frame(const Frame& frame) {
  if (frame.kind > FrameKind::stream_refused) return false;
  Unpacker in(frame.payload);
  const auto stream = in.take<Stream>();
  if (frame.kind == FrameKind::stream_refused) {
    sources_[stream].fd.reset();
  } else if (frame.kind == FrameKind::stream_taken) {
    sources_[stream].in_flight -= in.take<uint32_t>();
  } else if (Sink& sink = sinks_[stream]; sink.fd) {
    const auto data = in.take<std::string>();
    sink.waiting += data;
    sink.has_ended = data.empty();
  }
  return true;
}

void Streams::read_source(Stream stream, Source& source, size_t window) {
  while (source.may_be_read(window)) {
    const short events = ready_events(source.fd, POLLIN);
    if (!events) return;
    char block[32 << 10];
    ssize_t count = read(source.fd.get(), block, sizeof block);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (termios modes; count == 0 && source.is_keyboard && tcgetattr(source.fd.get(), &modes) == 0)
      block[count++] = static_cast<char>(modes.c_cc[VEOF]);
    const std::string data(block, std::max<ssize_t>(count, 0));
    link_.send(FrameKind::stream_data, stream, data);
    source.in_flight += data.size();
    if (data.empty()) source.fd.reset();
  }
}

void Streams::write_sink(Stream stream, Sink& sink, int wait_ms) {
  size_t written = 0;
  while (sink.fd && written < sink.waiting.size() && ready_events(sink.fd, POLLOUT, wait_ms)) {
    // A pipe that is ready takes this much without blocking.
    const size_t size = std::min<size_t>(sink.waiting.size() - written, PIPE_BUF);
    const ssize_t count = write(sink.fd.get(), &sink.waiting[written], size);
    if (count < 0 && errno != EAGAIN && errno != EINTR) {
      link_.send(FrameKind::stream_refused, stream);
      sink = {};
    }
    if (count < 0) break;
    written += count;
  }
  if (written) link_.send(FrameKind::stream_taken, stream, static_cast<uint32_t>(written));
  sink.waiting.erase(0, written);
  if (!sink.has_ended || !sink.waiting.empty()) return;
  if (stream == Stream::from_gdbserver) shutdown(sink.fd.get(), SHUT_WR); // It shares a socket with a source.
  sink.fd.reset();
}

void Streams::discard_from(Source& source) {
  char block[64 << 10];
  if (source.fd && ready_events(source.fd, POLLIN))
    discarded_ += std::max<ssize_t>(read(source.fd.get(), block, sizeof block), 0);
}

void Streams::outlast_link() {
  outlasts_link_ = true;
  window_ = 8 << 20;
}

void Streams::pump() {
  for (auto& [stream, sink] : sinks_) write_sink(stream, sink, 0);
  for (auto& [stream, source] : sources_) {
    const bool is_stuck =
        link_.is_closed() || (outlasts_link_ && source.in_flight >= window_ && link_.is_stalled());
    is_stuck ? discard_from(source) : read_source(stream, source, window_);
  }
}

void Streams::add_waits(std::vector<pollfd>& waits) const {
  for (const auto& [stream, source] : sources_)
    if (source.may_be_read(window_)) waits.push_back({source.fd.get(), POLLIN, 0});
  for (const auto& [stream, sink] : sinks_)
    if (!sink.waiting.empty()) waits.push_back({sink.fd.get(), POLLOUT, 0});
}

void Streams::drain_sources() {
  // A process that is left may go on writing for ever.
  constexpr size_t largest_pipe = 1 << 20;
  for (auto& [stream, source] : sources_) read_source(stream, source, source.in_flight + largest_pipe);
  sources_.clear();
}

bool Streams::drain_sinks() {
  constexpr int moment_ms = 20;
  for (auto& [stream, sink] : sinks_) write_sink(stream, sink, moment_ms);
  return std::ranges::all_of(sinks_, [](const auto& entry) { return entry.second.waiting.empty(); });
}

} // namespace tracer::recorder::remote
