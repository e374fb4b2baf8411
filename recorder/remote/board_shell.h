// Gets a board ready, with nothing there but a POSIX shell: asks what it is, and copies files into a cache.
#pragma once

#include "recorder/remote/ssh.h"

namespace tracer::recorder::remote {

struct BoardFacts {
  std::string processor;            ///< As `uname -m` has it.
  std::string folder;               ///< The cache: ours alone, writable, and programs can run from it.
  std::vector<std::string> linkers; ///< The dynamic linkers, which tell what programs it can run.
};

class BoardShell {
public:
  /// Logs in. Fails with the cause and the cure.
  BoardShell(Ssh& ssh, const RemoteOptions& options);

  const BoardFacts& facts() const { return facts_; }

  /// Copies those of the files that aren't there yet, and has the shell become the first. Returns their paths
  /// on the board.
  std::vector<std::string> copy_and_run(const std::vector<std::string>& files);

private:
  /// What follows our mark on the next line that has it. Nothing at the end.
  std::optional<std::string> next_report() const;
  void send_file(const std::string& path, Bytes contents);
  [[noreturn]] void fail_to_log_in() const;

  Ssh& ssh_;
  const RemoteOptions& options_;
  BoardFacts facts_;
};

/// 16 hexadecimal digits.
std::string digest_of(std::string_view bytes);

} // namespace tracer::recorder::remote
