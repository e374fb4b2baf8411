#include "recorder/remote/link.h"

#include "utils/error.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

namespace tracer::recorder::remote {
namespace {

constexpr size_t frame_header_size = 5;
constexpr uint32_t largest_frame = 1U << 30;

} // namespace

void add_file_flags(const Fd& fd, int flags) { fcntl(fd.get(), F_SETFL, fcntl(fd.get(), F_GETFL) | flags); }

Fd duplicate(int fd) { return Fd(fcntl(fd, F_DUPFD_CLOEXEC, 3)); }

Link::Link(Fd input, Fd output) : input_(std::move(input)), output_(std::move(output)) {
  add_file_flags(input_, O_NONBLOCK);
  add_file_flags(output_, O_NONBLOCK);
}

void Link::send_bytes(FrameKind kind, std::string_view payload) {
  if (is_closed_) return;
  if (outgoing_.empty()) last_progress_ = monotonic_now();
  const auto size = static_cast<uint32_t>(payload.size());
  outgoing_ += static_cast<char>(kind);
  outgoing_.append(reinterpret_cast<const char*>(&size), sizeof size).append(payload);
}

bool Link::is_stalled() const {
  constexpr uint64_t second = 1'000'000'000;
  return !outgoing_.empty() && monotonic_now() - last_progress_ > second;
}

void Link::close() {
  is_closed_ = true;
  outgoing_ = {};
  input_.reset();
  output_.reset();
}

void Link::flush() {
  std::string_view left = outgoing_;
  while (!left.empty()) {
    ssize_t count = ::send(output_.get(), left.data(), left.size(), MSG_NOSIGNAL);
    if (count < 0 && errno == ENOTSOCK) count = write(output_.get(), left.data(), left.size());
    if (count < 0 && errno != EAGAIN) is_closed_ = true;
    if (count < 0) break;
    left.remove_prefix(count);
    last_progress_ = monotonic_now();
  }
  outgoing_.erase(0, outgoing_.size() - left.size());
}

bool Link::pump() {
  if (is_closed_) return false;
  flush();
  const size_t size_before = incoming_.size();
  char block[64 << 10];
  ssize_t count = 0;
  while ((count = read(input_.get(), block, sizeof block)) > 0) incoming_.append(block, count);
  if (count == 0 || errno != EAGAIN) is_closed_ = true;
  if (is_closed_) close();
  return incoming_.size() != size_before;
}

std::optional<Frame> Link::receive() {
  if (incoming_.size() < frame_header_size) return std::nullopt;
  ByteReader in(as_bytes(incoming_));
  const auto kind = in.read<FrameKind>();
  const uint32_t size = in.u32();
  if (kind > FrameKind::error || size > largest_frame) fail("something other than tracer wrote to it");
  if (in.remaining() < size) return std::nullopt;
  Frame frame{kind, std::string(in.text(size))};
  incoming_.erase(0, in.offset());
  return frame;
}

void Link::add_waits(std::vector<pollfd>& waits) const {
  waits.push_back({input_.get(), POLLIN, 0});
  if (!outgoing_.empty()) waits.push_back({output_.get(), POLLOUT, 0});
}

} // namespace tracer::recorder::remote
