// Files and descriptors. Failures are thrown as an `Error` that names the file and the cause.
#pragma once

#include "utils/byte_reader.h"

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace tracer {

/// Owns a file descriptor.
class Fd {
public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

private:
  int fd_ = -1;
};

/// The text of an errno value. Safe in any thread.
std::string errno_text(int error_number);

/// `open` with `O_CLOEXEC`.
Fd open_file(const std::string& path, int flags, unsigned mode = 0666);
/// The same, but a failure gives an empty `Fd` and leaves its cause in errno.
Fd try_open_file(const std::string& path, int flags, unsigned mode = 0666);

/// $TMPDIR, or /tmp.
std::string temporary_folder();
/// A file there that has no name, so nothing is left behind. Fails as `try_open_file` does.
Fd try_open_temporary_file();

/// Reads until `buffer` is full or the input ends, and returns the count. `name` is for errors.
size_t read_fully(int fd, std::span<uint8_t> buffer, std::string_view name);
std::string read_to_end(int fd, std::string_view name);

/// Writes all of `bytes` and returns 0, or returns the errno. Never raises SIGPIPE.
int write_fully(int fd, std::string_view bytes);
/// The same, but fails instead. `name` is for errors.
void write_all(int fd, std::string_view bytes, std::string_view name);

/// Reads to the end, so it also suits pipes and /proc.
std::string read_file(const std::string& path);
/// The same for a file that may well be missing or unreadable.
std::optional<std::string> try_read_file(const std::string& path);

void write_file(const std::string& path, std::string_view contents);

/// Follows symbolic links.
bool is_regular_file(const std::string& path);

/// A whole regular file, mapped read-only.
class MappedFile {
public:
  MappedFile() = default;
  explicit MappedFile(const std::string& path);
  MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  MappedFile& operator=(MappedFile&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MappedFile();

  Bytes bytes() const { return bytes_; }

private:
  Bytes bytes_;
};

} // namespace tracer
