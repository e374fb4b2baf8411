// Finds the program that the user named, checks that it can be traced, and works out how to start it.
#pragma once

#include "utils/binary/elf_file.h"

#include <string>
#include <vector>

namespace tracer::capture {

inline constexpr int cannot_run_status = 126;
inline constexpr int not_found_status = 127;

/// The architecture that this recorder was built for.
binary::Machine host_machine();

struct ProgramOptions {
  std::vector<std::string> words; ///< The program and its arguments, as typed.
  std::string sysroot;
  bool force = false;
  bool is_patched = false; ///< Then it needs no instrumentation.
};

struct Program {
  std::string path;
  std::vector<std::string> words;
  binary::Machine machine = host_machine();
  std::string runtime;
  std::string emulator; ///< Empty if it runs natively.
  std::string sysroot;
  bool needs_asan = false;
};

/// Fails with the cause and the cure.
Program examine_program(const ProgramOptions& options);

} // namespace tracer::capture
