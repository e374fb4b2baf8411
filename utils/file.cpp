#include "utils/file.h"

#include "utils/checked.h"
#include "utils/error.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <system_error>

namespace tracer {
namespace {

int write_until_error(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) { // Another process may have made a shared terminal non-blocking.
      pollfd wanted{fd, POLLOUT, 0};
      poll(&wanted, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

} // namespace

void Fd::reset(int fd) {
  if (fd_ >= 0) close(fd_);
  fd_ = fd;
}

std::string errno_text(int error_number) { return std::generic_category().message(error_number); }

Fd try_open_file(const std::string& path, int flags, unsigned mode) {
  while (true) {
    const int fd = open(path.c_str(), flags | O_CLOEXEC, mode);
    if (fd >= 0 || errno != EINTR) return Fd(fd);
  }
}

Fd open_file(const std::string& path, int flags, unsigned mode) {
  Fd file = try_open_file(path, flags, mode);
  if (!file) fail("can't open {}: {}", path, errno_text(errno));
  return file;
}

std::string temporary_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder && *folder ? folder : "/tmp";
}

Fd try_open_temporary_file() {
  std::string path = temporary_folder() + "/tmp.XXXXXX";
  Fd fd(mkostemp(path.data(), O_CLOEXEC));
  if (fd) unlink(path.c_str());
  return fd;
}

size_t read_fully(int fd, std::span<uint8_t> buffer, std::string_view name) {
  size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count = read(fd, buffer.data() + filled, buffer.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail("can't read {}: {}", name, errno_text(errno));
    if (count > 0) filled += static_cast<size_t>(count);
  }
  return filled;
}

std::string read_to_end(int fd, std::string_view name) {
  std::string contents;
  std::array<uint8_t, 16384> block{};
  while (true) {
    const size_t count = read_fully(fd, block, name);
    contents += as_text({block.data(), count});
    if (count < block.size()) return contents;
  }
}

// SIGPIPE is blocked here rather than ignored for good, which our children would inherit.
int write_fully(int fd, std::string_view bytes) {
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const int error = write_until_error(fd, bytes);
  const timespec no_wait{};
  if (error == EPIPE) sigtimedwait(&broken_pipe, nullptr, &no_wait);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return error;
}

void write_all(int fd, std::string_view bytes, std::string_view name) {
  if (const int error = write_fully(fd, bytes)) fail("can't write {}: {}", name, errno_text(error));
}

std::string read_file(const std::string& path) { return read_to_end(open_file(path, O_RDONLY).get(), path); }

std::optional<std::string> try_read_file(const std::string& path) {
  // Most failures are here, and a static program takes milliseconds over its first exception.
  const Fd file = try_open_file(path, O_RDONLY);
  if (!file) return std::nullopt;
  try {
    return read_to_end(file.get(), path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_file(const std::string& path, std::string_view contents) {
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get(), contents, path);
}

bool is_regular_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

MappedFile::MappedFile(const std::string& path) {
  const Fd fd = open_file(path, O_RDONLY | O_NONBLOCK); // opening a FIFO would wait for a writer
  struct stat status {};
  if (fstat(fd.get(), &status) != 0) fail("can't read {}: {}", path, errno_text(errno));
  if (!S_ISREG(status.st_mode)) fail("can't read {}: it is not a regular file", path);
  const auto size = checked_cast<size_t>(status.st_size, "the size of " + path);
  if (size == 0) return;
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd.get(), 0);
  if (start == MAP_FAILED) fail("can't map {}: {}", path, errno_text(errno));
  bytes_ = {static_cast<const uint8_t*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<uint8_t*>(bytes_.data()), bytes_.size());
}

} // namespace tracer
