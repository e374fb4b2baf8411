#include "utils/output_file.h"

#include "utils/error.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <chrono>
#include <csignal>
#include <filesystem>

namespace tracer {
namespace {

std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// The last link may lead to nothing yet. Empty if one is in /proc, where links stand for descriptors.
std::string follow_links(std::filesystem::path path) {
  for (std::error_code error;;) {
    if (std::filesystem::canonical(folder_of(path), error).string().starts_with("/proc/")) return "";
    const std::filesystem::path target = std::filesystem::read_symlink(path, error);
    if (error) return path;
    path = path.parent_path() / target;
  }
}

std::string temporary_name_beside(const std::string& path) {
  // Processes in different containers may have the same pid.
  const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
  return folder_of(path) / fmt::format(".tracer-{}-{:x}.new", getpid(), now);
}

std::optional<unsigned> id_in_variable(const char* name) {
  const char* value = std::getenv(name);
  const std::string_view text = value ? value : "";
  unsigned id = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), id);
  return error == std::errc() && end == text.end() ? std::optional(id) : std::nullopt;
}

int give_name(int fd, const std::string& name) {
  return linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", fd).c_str(), AT_FDCWD, name.c_str(),
                AT_SYMLINK_FOLLOW);
}

} // namespace

OutputFile::OutputFile(std::string path, std::string_view option) : path_(std::move(path)), option_(option) {
  if (path_.empty()) fail("{} needs the path of a file", option_);
  // This also finds links that go round, and those that the kernel won't let us follow.
  struct stat status = {};
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) fail_to_write(errno);
  if (S_ISDIR(status.st_mode)) fail("{} is a folder. Name a file with {}", path_, option_);
  if (!exists || S_ISREG(status.st_mode)) destination_ = follow_links(path_);
  if (is_stream())
    open_stream();
  else
    create();
}

OutputFile::~OutputFile() {
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

/// A descriptor may stand for a file that holds something else too, such as a log.
void OutputFile::open_stream() {
  fd_ = try_open_file(path_, O_WRONLY | O_APPEND);
  struct stat status = {};
  if (!fd_ || fstat(fd(), &status) != 0) fail_to_write(errno);
  if (S_ISREG(status.st_mode) && status.st_size == 0) fchmod(fd(), S_IRUSR | S_IWUSR);
}

void OutputFile::create() {
  const std::string folder = folder_of(destination_);
  fd_ = try_open_file(folder, O_RDWR | O_TMPFILE, S_IRUSR | S_IWUSR);
  if (!fd_ && errno == EOPNOTSUPP) { // NFS and FAT have no files without names.
    const std::string name = temporary_name_beside(destination_);
    fd_ = try_open_file(name, O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    if (fd_) temporary_path_ = name;
  }
  if (!fd_ && errno == ENOENT)
    fail("{} can't be written: there is no folder {}. Create it, or change {}", path_, folder, option_);
  if (!fd_) fail_to_write(errno);

  const std::optional<unsigned> user = id_in_variable("SUDO_UID");
  // If the file system has no such owner, the file stays root's, and private.
  if (user && geteuid() == 0) std::ignore = fchown(fd(), *user, id_in_variable("SUDO_GID").value_or(-1));
}

void OutputFile::replace() {
  if (is_stream()) return;
  // A signal that ended us between the two steps would leave the temporary name behind.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &previous);
  const bool has_name = !temporary_path_.empty();
  const std::string name =
      has_name ? std::exchange(temporary_path_, "") : temporary_name_beside(destination_);
  const bool is_done =
      (has_name || give_name(fd(), name) == 0) && rename(name.c_str(), destination_.c_str()) == 0;
  const int error = errno;
  if (!is_done) unlink(name.c_str());
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (!is_done) fail_to_write(error);
}

bool OutputFile::place_if_vacant(const std::string& name) {
  if (temporary_path_.empty()) {
    if (give_name(fd(), name) == 0) return true;
    if (errno != EEXIST) fail_to_write(errno);
    return false;
  }
  if (struct stat status = {}; lstat(name.c_str(), &status) == 0) return false;
  if (rename(temporary_path_.c_str(), name.c_str()) != 0) fail_to_write(errno);
  temporary_path_.clear();
  return true;
}

void OutputFile::fail_to_write(int error) const {
  fail("{} can't be written: {}. Name another place with {}", path_, errno_text(error), option_);
}

} // namespace tracer
