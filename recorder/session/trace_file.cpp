#include "recorder/session/trace_file.h"

#include "utils/error.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace tracer::recorder {
namespace {

mode_t type_of(const std::string& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 ? status.st_mode & S_IFMT : 0;
}

} // namespace

TraceFile::TraceFile(std::string path, bool is_private) : path_(std::move(path)) {
  if (path_.empty()) fail("-d needs the path of a file");
  for (const std::string& taken : {path_, path_ + ".old"})
    if (type_of(taken) == S_IFDIR)
      fail("{} is a folder, and a trace is one file. Name another with -d", taken);
  const bool is_stream = (type_of(path_) != 0 && type_of(path_) != S_IFREG) ||
                         path_.starts_with("/dev/fd/") || path_.starts_with("/dev/std") ||
                         path_.starts_with("/proc/");
  if (is_stream) {
    fd_ = open_file(path_, O_WRONLY | O_TRUNC);
    return;
  }

  const std::string folder = path_.substr(0, path_.rfind('/') + 1);
  const std::string temporary = fmt::format("{}.tracer-{}.new", folder, getpid());
  unlink(temporary.c_str());
  fd_ = try_open_file(temporary, O_WRONLY | O_CREAT | O_EXCL, is_private ? 0600 : 0666);
  if (!fd_ && errno == ENOENT)
    fail("{} can't be written: there is no folder {}. Create it, or change -d", path_, folder);
  if (!fd_) fail("{} can't be written: {}. Name another place with -d", path_, errno_text(errno));
  temporary_path_ = temporary;
}

TraceFile::~TraceFile() {
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void TraceFile::commit() {
  if (temporary_path_.empty()) return;
  const std::string temporary = std::exchange(temporary_path_, "");
  const bool is_vacant = rename(path_.c_str(), (path_ + ".old").c_str()) == 0 || errno == ENOENT;
  if (is_vacant && rename(temporary.c_str(), path_.c_str()) == 0) return;
  failure_ = fmt::format("{} can't be replaced: {}. Name another place with -d", path_, errno_text(errno));
  unlink(temporary.c_str());
}

void TraceFile::write(std::string_view bytes) {
  if (!failure_.empty()) return;
  const int error = write_fully(fd_.get(), bytes);
  if (error == ENOSPC || error == EDQUOT)
    failure_ = fmt::format("the disk that holds {} is full ({}). Make room, or record less with -t, -D or -N",
                           path_, errno_text(error));
  else if (error)
    failure_ = fmt::format("{} can't be written: {}", path_, errno_text(error));
}

} // namespace tracer::recorder
