#include "trace/input.h"

#include "trace/file_state.h"
#include "trace/format.h"
#include "utils/error.h"
#include "utils/file.h"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tracer::trace {
namespace {

struct stat status_of(const Fd& fd, const std::string& path) {
  struct stat status = {};
  if (fstat(fd.get(), &status) != 0) fail("cannot read {}: {}", path, errno_text(errno));
  return status;
}

class FileInput : public Input {
public:
  FileInput(Fd fd, std::string path)
      : fd_(std::move(fd)), path_(std::move(path)),
        size_(static_cast<uint64_t>(status_of(fd_, path_).st_size)) {}

  uint64_t size() const override { return size_; }

  std::string read(uint64_t offset, size_t count) const override {
    std::string bytes(static_cast<size_t>(std::min<uint64_t>(count, size_ - std::min(offset, size_))), '\0');
    size_t done = 0;
    while (done < bytes.size()) {
      const ssize_t got =
          pread64(fd_.get(), &bytes[done], bytes.size() - done, static_cast<off64_t>(offset + done));
      if (got == 0) break;
      if (got < 0 && errno != EINTR) fail("cannot read {}: {}", path_, errno_text(errno));
      if (got > 0) done += static_cast<size_t>(got);
    }
    bytes.resize(done);
    return bytes;
  }

private:
  Fd fd_;
  std::string path_;
  uint64_t size_;
};

class MemoryInput : public Input {
public:
  explicit MemoryInput(std::string bytes) : bytes_(std::move(bytes)) {}

  uint64_t size() const override { return bytes_.size(); }
  std::string read(uint64_t offset, size_t count) const override {
    return offset < size() ? bytes_.substr(static_cast<size_t>(offset), count) : std::string();
  }

private:
  std::string bytes_;
};

Fd temporary_file() {
  Fd fd = try_open_temporary_file();
  if (!fd)
    fail("cannot create a file in {}: {}; set TMPDIR to a folder that you can write to", temporary_folder(),
         errno_text(errno));
  return fd;
}

/// Stops early at a stream that is no trace, since it may have no end.
Fd spool(const Fd& stream, const std::string& path) {
  Fd copy = temporary_file();
  std::vector<uint8_t> buffer(64 << 10);
  for (bool first = true;; first = false) {
    const std::string_view got = as_text(Bytes(buffer).first(read_fully(stream.get(), buffer, path)));
    write_all(copy.get(), got, "a temporary copy of the trace");
    if (got.size() < buffer.size() || (first && !got.starts_with(format::magic))) return copy;
  }
}

} // namespace

std::unique_ptr<Input> file_input(const std::string& path) {
  const std::string name = path == "-" ? "/dev/stdin" : path;
  Fd fd = try_open_when_finished(name);
  if (!fd) fail("can't open {}: {}", name, errno_text(errno));
  if (!S_ISREG(status_of(fd, path).st_mode)) fd = spool(fd, path);
  return std::make_unique<FileInput>(std::move(fd), path);
}

std::unique_ptr<Input> temporary_input(const std::function<void(int fd)>& fill, const std::string& name) {
  Fd fd = temporary_file();
  fill(fd.get());
  return std::make_unique<FileInput>(std::move(fd), name);
}

std::unique_ptr<Input> memory_input(std::string bytes) {
  return std::make_unique<MemoryInput>(std::move(bytes));
}

} // namespace tracer::trace
