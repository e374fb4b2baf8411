// The file that a recording goes to.
#pragma once

#include "utils/file.h"

namespace tracer::recorder {

class TraceFile {
public:
  /// Fails if nothing can be written there. An earlier trace stays where it is until `commit`.
  /// A private one is for its owner's eyes alone.
  TraceFile(std::string path, bool is_private);
  /// Writes to a descriptor that is already open. `name` is for messages.
  TraceFile(Fd fd, std::string name) : path_(std::move(name)), fd_(std::move(fd)) {}
  ~TraceFile();
  TraceFile(const TraceFile&) = delete;

  const std::string& path() const { return path_; }
  int fd() const { return fd_.get(); }

  /// Moves the earlier trace to PATH.old.
  void commit();

  /// After a failure it writes no more, so that the file remains a trace that was cut short.
  void write(std::string_view bytes);
  /// A message, or nothing if all has gone well.
  const std::string& failure() const { return failure_; }

private:
  std::string path_;
  std::string temporary_path_;
  Fd fd_;
  std::string failure_;
};

} // namespace tracer::recorder
