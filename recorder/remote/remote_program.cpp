#include "recorder/remote/remote_program.h"

#include "utils/text.h"

#include <algorithm>

namespace tracer::recorder::remote {
namespace {

Program copy_to_board(const ProgramOptions& options) {
  Program program = examine_program(options);
  program.remote = std::make_shared<Deployment>(options.remote, program.path, program.sysroot);
  program.remote->path = program.remote->board.program_path();
  if (const auto file = binary::ElfFile::try_open(program.path))
    check_board_runs(*program.remote, *file, program.path);
  return program;
}

/// Examines a copy, but speaks of the original.
Program examine_copy(ProgramOptions options, const std::string& copy, const std::string& original) {
  options.words.front() = copy;
  try {
    return examine_program(options);
  } catch (const Error& error) {
    std::string message = error.what();
    if (message.starts_with(copy)) message.replace(0, copy.size(), original);
    throw Error(message, error.exit_status());
  }
}

/// A script's programs are taken to be of the same kind as the board's shell.
binary::Machine machine_of_shell(Deployment& remote) {
  const auto shell = remote.board.ask<FileFacts>(FrameKind::find_program, std::string("/bin/sh"));
  return binary::ElfFile(remote.files.copy_of(shell.path, shell)).machine();
}

Program find_process_on_board(const ProgramOptions& options) {
  const auto remote = std::make_shared<Deployment>(options.remote, "", options.sysroot);
  auto [process, file] = remote->board.ask<FoundProcess>(FrameKind::find_process, options.pid);
  process.program_file = remote->files.copy_of(process.path, file);
  if (process.program_file.empty())
    fail("on {}, the program of process {} is no ELF file", options.remote.host, process.pid);
  Program program = examine_process(process, options);
  if (remote->board.runtime_path(program.machine).empty())
    fail("process {} is for {}, and the runtime for that is missing. Install the package {}, and build "
         "tracer again",
         process.pid, machine_name(program.machine), compiler_package(program.machine));
  program.force = options.force;
  program.sysroot = options.sysroot;
  remote->path = program.path;
  program.remote = remote;
  return program;
}

} // namespace

void check_board_runs(Deployment& remote, const binary::ElfFile& file, const std::string& name) {
  Board& board = remote.board;
  const BoardFacts& facts = board.facts();
  const std::string& host = board.options().host;
  if (board.runtime_path(file.machine()).empty())
    throw Error(fmt::format("{} is for {}, and {} is a {} machine. Build it with the board's cross compiler",
                            name, machine_name(file.machine()), host, facts.processor),
                cannot_run_status);
  const std::string_view linker = file.interpreter();
  const bool is_usual = linker.starts_with("/lib/ld-") || linker.starts_with("/lib64/ld-");
  if (is_usual && std::ranges::find(facts.linkers, linker) == facts.linkers.end())
    throw Error(
        fmt::format("{} needs the C library of {}, and {} has {}. Build it for the board's own C library",
                    name, linker, host,
                    facts.linkers.empty() ? "none" : "only " + join(facts.linkers, " and ")),
        cannot_run_status);
  check_page_size(file, {name, host, board.host_facts().page_size}, [&](const std::string& path) {
    const auto facts_of_file = board.ask<FileFacts>(FrameKind::find_program, path);
    return binary::ElfFile::try_open(remote.files.copy_of(facts_of_file.path, facts_of_file));
  });
}

Program find_on_board(const std::shared_ptr<Deployment>& remote, const ProgramOptions& options) {
  const std::string name = options.words.front().substr(1);
  const auto file = remote->board.ask<FileFacts>(FrameKind::find_program, name);
  const std::string full_name = options.remote.host + ':' + name;
  Program program;
  if (const std::string copy = remote->files.copy_of(file.path, file); !copy.empty()) {
    program = examine_copy(options, copy, full_name);
    remote->files.set_sysroot(program.sysroot);
    check_board_runs(*remote, binary::ElfFile(copy), full_name);
  }
  program.path = remote->path = file.path;
  program.words = options.words;
  program.words.front() = name;
  program.remote = remote;
  return program;
}

Program deploy_program(const ProgramOptions& options) {
  if (options.pid) return find_process_on_board(options);
  const bool is_on_board = options.words.front().starts_with(':');
  Program program =
      is_on_board ? find_on_board(std::make_shared<Deployment>(options.remote, "", options.sysroot), options)
                  : copy_to_board(options);
  if (!program.is_elf) program.machine = machine_of_shell(*program.remote);
  return program;
}

} // namespace tracer::recorder::remote
