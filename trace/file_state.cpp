#include "trace/file_state.h"

#include "trace/decoding.h"
#include "utils/terminal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace tracer::trace {
namespace {

constexpr off64_t writing_mark = off64_t{1} << 62;
constexpr off64_t first_pid_mark = writing_mark + 2;
constexpr off64_t to_the_end = 0;

flock64 byte_range(short type, off64_t start, off64_t size) {
  flock64 range = {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = start;
  range.l_len = size;
  return range;
}

void set_mark(int fd, off64_t place) {
  const bool is_write_only = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY;
  const flock64 range = byte_range(is_write_only ? F_WRLCK : F_RDLCK, place, 1);
  fcntl(fd, F_SETLK64, &range);
}

/// A lock on the whole file is someone else's.
std::optional<flock64> find_mark(int fd, off64_t start, off64_t size) {
  flock64 range = byte_range(F_WRLCK, start, size);
  const bool is_found = fcntl(fd, F_GETLK64, &range) == 0 && range.l_type != F_UNLCK && range.l_len == 1;
  return is_found ? std::optional(range) : std::nullopt;
}

bool process_has_ended(pid_t pid) {
  if (kill(pid, 0) != 0 && errno == ESRCH) return true;
  const std::string status = try_read_file(fmt::format("/proc/{}/status", pid)).value_or("");
  return status.find("\nState:\tZ") != std::string::npos &&
         status.find("\nThreads:\t1\n") != std::string::npos;
}

bool is_being_finished(int fd) {
  const std::optional<flock64> mark = find_mark(fd, first_pid_mark, to_the_end);
  // The pid means nothing to us if the recorder is in another namespace, or on another machine.
  return mark && mark->l_pid > 0 && process_has_ended(static_cast<pid_t>(mark->l_start - first_pid_mark));
}

std::string read_at(int fd, uint64_t offset, size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(std::max<ssize_t>(0, pread64(fd, bytes.data(), count, static_cast<off64_t>(offset))));
  return bytes;
}

} // namespace

Contents examine_contents(int fd) {
  struct stat status = {};
  if (fstat(fd, &status) != 0) return Contents::other;
  if (status.st_size == 0) return Contents::nothing;
  if (read_at(fd, 0, format::magic.size()) != format::magic) return Contents::other;
  const auto size = static_cast<uint64_t>(status.st_size);
  for (uint64_t offset = format::file_header_size; offset < size;) {
    const std::string bytes = read_at(fd, offset, format::block_header_size + format::max_summary_size);
    const std::optional<BlockHeader> header = parse_block_header(bytes);
    const bool may_have_more = offset + bytes.size() < size; // Readers find their way past damage.
    if (!header) return may_have_more ? Contents::trace : Contents::trace_without_events;
    offset += header->size() + header->body_size;
    if (header->type == format::BlockType::chunk && offset <= size) return Contents::trace;
  }
  return Contents::trace_without_events;
}

void mark_as_being_written(int fd) { set_mark(fd, writing_mark); }

void mark_as_ending_with(int fd, uint32_t pid) {
  if (pid) return set_mark(fd, first_pid_mark + pid);
  const flock64 range = byte_range(F_UNLCK, first_pid_mark, to_the_end);
  fcntl(fd, F_SETLK64, &range);
}

void remove_marks(int fd) {
  const flock64 range = byte_range(F_UNLCK, writing_mark, to_the_end);
  fcntl(fd, F_SETLK64, &range);
}

std::optional<int> find_recorder(int fd) {
  const std::optional<flock64> mark = find_mark(fd, writing_mark, 1);
  return mark ? std::optional(std::max(mark->l_pid, 0)) : std::nullopt;
}

Fd try_open_when_finished(const std::string& path) {
  constexpr int step_ms = 5;
  constexpr int silence_ms = 2000;
  constexpr int patience_ms = 60'000; // The recorder may have been stopped.
  for (int waited_ms = 0;; waited_ms += step_ms) {
    // Each time anew, since the recorder may put its file in this one's place.
    Fd fd = try_open_file(path, O_RDONLY);
    if (!fd || waited_ms >= patience_ms) return fd;
    if (!is_being_finished(fd.get()) && is_file_at(fd.get(), path)) return fd;
    if (waited_ms == silence_ms) note("waiting for the recorder to finish {}", path);
    usleep(step_ms * 1000);
  }
}

bool is_file_at(int fd, const std::string& path) {
  struct stat open = {};
  struct stat named = {};
  return fstat(fd, &open) == 0 && stat(path.c_str(), &named) == 0 && open.st_dev == named.st_dev &&
         open.st_ino == named.st_ino;
}

} // namespace tracer::trace
