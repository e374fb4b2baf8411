#pragma once

#include "recorder/remote/board_files.h"

namespace tracer::recorder::remote {

/// A board, and what it takes to start the program there.
struct Deployment {
  Deployment(const RemoteOptions& options, const std::string& program_to_copy, const std::string& sysroot)
      : board(options, program_to_copy), files(board, sysroot) {}

  Board board;
  BoardFiles files;
  std::string path; ///< The program's, on the board.
};

/// `examine_program` for --remote. Logs in, and leaves the board ready.
Program deploy_program(const ProgramOptions& options);

/// The same for a program that is given as :PATH, on a board that is ready.
Program find_on_board(const std::shared_ptr<Deployment>& remote, const ProgramOptions& options);

/// Fails, with the cure, unless the board has what this program needs to start.
void check_board_runs(Deployment& remote, const binary::ElfFile& file, const std::string& name);

} // namespace tracer::recorder::remote
