// Reads the files that a trace names as source. Anyone may have made the trace, and the program that it
// names, so only files that look like source are read, and only from the folders that the user chose.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tracer::views::web {

struct SourceFile {
  std::string text;
  uint64_t change_time; ///< In nanoseconds since 1970.
};

class SourceFiles {
public:
  /// Fails if one of them is no folder.
  explicit SourceFiles(const std::vector<std::string>& folders);

  /// Fails with the reason and the cure.
  SourceFile read(const std::string& path) const;

private:
  std::vector<std::string> folders_; ///< Without links, and ending in a slash.
};

} // namespace tracer::views::web
