#include "recorder/session/trace_file.h"

#include "trace/file_state.h"
#include "utils/error.h"
#include "utils/terminal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace tracer::recorder {
namespace {

using trace::Contents;

std::string checked_trace_path(std::string path) {
  if (path == "-")
    fail(
        "-d: standard output is the program's, so the trace can't go there. For a pipe, give it a descriptor "
        "of its own, as in `-d /dev/fd/3 3>&1 >&2`");
  return path;
}

void refuse_if_being_written(const Fd& file, const std::string& path) {
  if (const std::optional<int> pid = trace::find_recorder(file.get()))
    fail("{} is being recorded by another tracer{}. Wait for that, or name another file with -d", path,
         *pid ? fmt::format(", process {}", *pid) : "");
}

} // namespace

TraceFile::TraceFile(std::string path)
    : path_(checked_trace_path(std::move(path))), output_(std::make_unique<OutputFile>(path_, "-d")) {
  if (!is_regular_file(path_)) return;
  earlier_ = trace::try_open_when_finished(path_);
  if (!earlier_)
    fail("{} can't be read, so it may be no trace: {}. Remove it, or name another file with -d", path_,
         errno_text(errno));
  const Contents contents = trace::examine_contents(earlier_.get());
  if (contents == Contents::other)
    fail("{} is not a trace, and recording would replace it. Name another file with -d", path_);
  refuse_if_being_written(earlier_, path_);
  if (output_->is_stream()) {
    if (ftruncate(fd(), 0) != 0) fail("{} can't be written: {}", path_, errno_text(errno));
    fchmod(fd(), S_IRUSR | S_IWUSR);
    return;
  }
  keeps_earlier_ = contents == Contents::trace;
  if (keeps_earlier_) check_backup();
}

void TraceFile::check_backup() const {
  const std::string backup = backup_path();
  struct stat status = {};
  if (lstat(backup.c_str(), &status) != 0) return;
  const Fd file = S_ISREG(status.st_mode) ? try_open_file(backup, O_RDONLY) : Fd();
  if (!file || trace::examine_contents(file.get()) == Contents::other)
    fail("{} is not a trace that can be read, and the one in {} would replace it. Move it away, or name "
         "another "
         "file with -d",
         backup, path_);
  refuse_if_being_written(file, backup);
}

void TraceFile::claim() {
  if (!failure_.empty()) fail("{}", failure_);
  trace::mark_as_being_written(fd());
  if (!earlier_) return;
  // In this order, of two that start together at least one sees the other.
  trace::mark_as_being_written(earlier_.get());
  refuse_if_being_written(earlier_, path_);
}

void TraceFile::expect_end_with(uint32_t pid) {
  awaited_pid_ = pid;
  for (const int file : {fd(), earlier_.get()}) trace::mark_as_ending_with(file, pid);
}

void TraceFile::lock_for_scripts() const {
  for (const int file : {fd(), earlier_.get()}) flock(file, LOCK_EX | LOCK_NB);
}

void TraceFile::commit() {
  if (is_committed_ || output_->is_stream() || !failure_.empty()) return;
  try {
    put_in_place();
    is_committed_ = true;
  } catch (const Error& error) {
    failure_ = error.what();
  }
}

void TraceFile::put_in_place() {
  const std::string& destination = output_->destination();
  if (earlier_ && trace::is_file_at(earlier_.get(), destination) &&
      trace::examine_contents(earlier_.get()) != Contents::other) {
    if (keeps_earlier_) {
      const std::string backup = backup_path();
      unlink(backup.c_str());
      // With a link, there is no moment at which a reader finds nothing. FAT has none.
      if (link(destination.c_str(), backup.c_str()) != 0 && rename(destination.c_str(), backup.c_str()) != 0)
        fail("{} can't be moved to {}: {}. Name another place with -d", path_, backup, errno_text(errno));
    }
    return output_->replace();
  }
  if (output_->place_if_vacant(destination)) return;
  // It is too late to refuse.
  const std::string wanted = path_;
  for (int number = getpid(); !output_->place_if_vacant(path_ = fmt::format("{}.{}", destination, number));)
    number++;
  warn("something else has written {} since this recording began, so it goes to {}", wanted, path_);
}

void TraceFile::finish() {
  struct stat status = {};
  if (is_in_place() && failure_.empty() && fstat(fd(), &status) == 0 && status.st_nlink == 0)
    failure_ = fmt::format("{} was deleted during the recording. Name a safer place with -d", path_);
  for (const int file : {fd(), earlier_.get()}) trace::remove_marks(file);
}

void TraceFile::split(const trace::SplitLimits& limits, uint64_t most_kept) {
  if (output_->is_stream()) fail("{} can't be split into parts. Name a file with -d", path_);
  parts_.emplace(output_->destination(), most_kept - 1);
  splitter_.emplace(
      limits, [this](std::string_view bytes) { append(bytes); }, [this] { begin_part(); });
}

void TraceFile::begin_part() {
  commit();
  if (!failure_.empty()) return;
  const std::unique_ptr<OutputFile> finished =
      std::exchange(output_, std::make_unique<OutputFile>(path_, "-d"));
  trace::mark_as_being_written(fd());
  trace::mark_as_ending_with(fd(), awaited_pid_);
  if (!trace::is_file_at(finished->fd(), output_->destination()))
    return put_in_place(); // The user has moved it.
  parts_->add(output_->destination());
  output_->replace();
  parts_->prune();
}

void TraceFile::write(std::string_view bytes) {
  if (!splitter_) return append(bytes);
  try {
    if (failure_.empty()) splitter_->write(bytes);
  } catch (const Error& error) {
    failure_ = error.what();
  }
}

void TraceFile::append(std::string_view bytes) {
  if (!failure_.empty()) return;
  const int error = write_fully(fd(), bytes);
  if (error == ENOSPC || error == EDQUOT)
    failure_ = fmt::format("the disk that holds {} is full ({}). Make room, or record less with -t, -D or -N",
                           path_, errno_text(error));
  else if (error)
    failure_ = fmt::format("{} can't be written: {}", path_, errno_text(error));
}

} // namespace tracer::recorder
