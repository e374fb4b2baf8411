// The finished parts of a split recording: PATH.1, PATH.2 and so on. It never replaces a file, and deletes
// only its own.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <deque>
#include <string>

namespace tracer::recorder {

class PartFiles {
public:
  /// Numbers go on from the highest that is there already.
  PartFiles(std::string path, uint64_t most_kept);

  /// Gives the file at `path` the next number. It may keep its old name too.
  void add(const std::string& path);
  /// Deletes the oldest ones beyond `most_kept`, unless they have changed since.
  void prune();

  /// A sentence for the summary. Empty if there has been no part.
  std::string summary() const;

private:
  struct Part {
    std::string name;
    struct stat status;
  };

  std::string stem_;
  uint64_t most_kept_;
  uint64_t last_number_ = 0;
  uint64_t added_ = 0;
  std::deque<Part> kept_; ///< Oldest first.
};

} // namespace tracer::recorder
