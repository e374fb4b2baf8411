// How every trace, export and page is written.
#pragma once

#include "utils/file.h"

namespace tracer {

/// A new file that only its owner can read, who under sudo is the user who ran that. It has no name until it
/// is put in place, so a run that fails or is killed leaves nothing behind, and the file that was there
/// stays.
///
/// A pipe, a device or a descriptor such as /dev/fd/3 is a stream, and is written to directly.
class OutputFile {
public:
  /// Fails if nothing can be written there. `option` is the one that names another place.
  OutputFile(std::string path, std::string_view option);
  /// A stream that is already open. `name` is for messages.
  OutputFile(Fd stream, std::string name) : path_(std::move(name)), fd_(std::move(stream)) {}
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;

  int fd() const { return fd_.get(); }
  const std::string& path() const { return path_; }
  /// Where the symbolic links in `path` lead. Empty for a stream.
  const std::string& destination() const { return destination_; }
  bool is_stream() const { return destination_.empty(); }

  /// Puts it at its destination in one step, in place of whatever is there.
  void replace();
  /// Gives it this name in the destination's folder. Returns false if the name is taken.
  bool place_if_vacant(const std::string& name);

private:
  void open_stream();
  void create();
  [[noreturn]] void fail_to_write(int error) const;

  std::string path_;
  std::string_view option_;
  std::string destination_;
  std::string temporary_path_; ///< Set while it has a name that is not meant to last.
  Fd fd_;
};

} // namespace tracer
