// The file that a recording goes to. It only ever takes the place of a trace that nobody is writing.
#pragma once

#include "recorder/session/part_files.h"
#include "trace/splitter.h"
#include "utils/output_file.h"

namespace tracer::recorder {

class TraceFile {
public:
  /// Fails if nothing can be written there, or if that would destroy anything but an old trace.
  explicit TraceFile(std::string path);
  /// Writes to a descriptor that is already open. `name` is for messages.
  TraceFile(Fd fd, std::string name)
      : path_(name), output_(std::make_unique<OutputFile>(std::move(fd), std::move(name))) {}

  const std::string& path() const { return path_; }
  int fd() const { return output_->fd(); }
  /// Whether `path` names it.
  bool is_in_place() const { return is_committed_ && !output_->is_stream(); }

  /// Has it written in parts, of which the newest is at `path`. Call it before the first write.
  void split(const trace::SplitLimits& limits, uint64_t most_kept);
  /// Where the other parts are, or nothing.
  std::string describe_parts() const { return parts_ ? parts_->summary() : ""; }

  /// Keeps other recordings away, or fails if one is there. Call it in the process that will write.
  void claim();
  /// Once this process has ended, readers wait for `finish`. With zero they don't.
  void expect_end_with(uint32_t pid);
  /// Has flock(1) wait for this process and its children.
  void lock_for_scripts() const;

  /// Whether an earlier trace is still at `path`.
  bool has_earlier_trace() const { return earlier_ && !is_committed_ && !output_->is_stream(); }
  /// Puts the file at `path`, and the earlier trace at PATH.old. It does so once, and not after a failure.
  void commit();
  /// Call it after the last write.
  void finish();

  /// After a failure it writes no more, so that the file remains a trace that was cut short.
  void write(std::string_view bytes);
  /// A message, or nothing if all has gone well.
  const std::string& failure() const { return failure_; }

private:
  std::string backup_path() const { return output_->destination() + ".old"; }
  void check_backup() const;
  void put_in_place();
  void append(std::string_view bytes);
  void begin_part();

  std::string path_;
  std::unique_ptr<OutputFile> output_;
  Fd earlier_;
  bool keeps_earlier_ = false; ///< One without events must not push out the one before it.
  bool is_committed_ = false;
  uint32_t awaited_pid_ = 0;
  std::optional<PartFiles> parts_;
  std::optional<trace::Splitter> splitter_;
  std::string failure_;
};

} // namespace tracer::recorder
