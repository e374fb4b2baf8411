#include "recorder/system/descriptors.h"

#include "recorder/system/clock.h"
#include "recorder/system/procfs.h"
#include "utils/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace tracer::recorder {
namespace {

/// Such a lock is this process's, from before it became tracer. The program has no share in it, so closing
/// the file would release it early.
bool has_process_lock(int fd) {
  return try_read_file(fmt::format("/proc/self/fdinfo/{}", fd)).value_or("").find(" POSIX ") !=
         std::string::npos;
}

/// True also if we may not look.
bool may_have_open(uint32_t pid, const struct stat& file) {
  // The main thread may have ended before the others.
  for (const uint32_t tid : numbered_entries(fmt::format("/proc/{}/task", pid))) {
    const std::string folder = fmt::format("/proc/{}/task/{}/fd", pid, tid);
    if (access(folder.c_str(), R_OK) != 0 && errno == EACCES) return true;
    const auto is_file = [&](uint32_t fd) {
      struct stat other = {};
      if (stat(fmt::format("{}/{}", folder, fd).c_str(), &other) != 0) return errno == EACCES;
      return other.st_dev == file.st_dev && other.st_ino == file.st_ino;
    };
    if (is_file(STDERR_FILENO)) return true;
    if (const auto fds = numbered_entries(folder); !fds.empty()) return std::ranges::any_of(fds, is_file);
  }
  return false;
}

} // namespace

void release_inherited_descriptors(bool keeps_output) {
  // Our own files must not take a standard stream's number.
  const Fd null = try_open_file("/dev/null", O_RDWR);
  dup2(null.get(), STDIN_FILENO);
  if (!keeps_output) dup2(null.get(), STDOUT_FILENO);
  for (const uint32_t number : numbered_entries("/proc/self/fd")) {
    const auto fd = static_cast<int>(number);
    const bool is_inherited = fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0; // All of ours close on exec.
    if (is_inherited && !has_process_lock(fd)) close(fd);
  }
}

ErrorStreamWatch::ErrorStreamWatch()
    : is_watching_(fstat(STDERR_FILENO, &stream_) == 0 &&
                   (S_ISFIFO(stream_.st_mode) || S_ISSOCK(stream_.st_mode))),
      last_check_(monotonic_now()) {}

bool ErrorStreamWatch::is_due() const {
  constexpr uint64_t interval = 100'000'000;
  return is_watching_ && monotonic_now() - last_check_ >= interval;
}

void ErrorStreamWatch::check(const std::vector<uint32_t>& pids) {
  last_check_ = monotonic_now();
  const bool is_open = std::ranges::any_of(pids, [&](uint32_t pid) { return may_have_open(pid, stream_); });
  misses_ = is_open ? 0 : misses_ + 1;
  // Many programs close their streams just before they exit.
  if (constexpr int most_misses = 2; misses_ <= most_misses) return;
  Fd replacement = try_open_file("/dev/tty", O_WRONLY);
  if (!replacement) replacement = try_open_file("/dev/null", O_WRONLY);
  dup2(replacement.get(), STDERR_FILENO);
  is_watching_ = false;
}

} // namespace tracer::recorder
