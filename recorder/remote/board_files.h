// Gives the recorder a board's ELF files. One is fetched only if the desk has no copy of that build, and is
// then kept in the user's cache.
#pragma once

#include "recorder/remote/board.h"

namespace tracer::recorder::remote {

class BoardFiles {
public:
  /// `sysroot` may be empty.
  BoardFiles(Board& board, std::string sysroot) : board_(board), sysroot_(std::move(sysroot)) {}

  void set_sysroot(std::string sysroot) { sysroot_ = std::move(sysroot); }

  /// A path on the desk, for a file that the board knows as `name`. Empty if there is none to be had.
  std::string copy_of(const std::string& name, const FileFacts& file);

private:
  std::string find_on_desk(const std::string& name, const FileFacts& file) const;
  std::string fetch(const std::string& name, const FileFacts& file);
  void download(const FileFacts& file, const Fd& target, const std::string& target_name);

  Board& board_;
  std::string sysroot_;
  std::map<std::string, std::string> copies_; ///< By name and version.
  std::vector<Fd> unnamed_copies_;            ///< For when there is no cache.
};

} // namespace tracer::recorder::remote
