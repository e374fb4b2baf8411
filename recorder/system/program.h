// Finds the program that the user named, checks that it can be traced, and works out how to start it.
#pragma once

#include "binary/elf_file.h"
#include "recorder/system/running_process.h"
#include "utils/process.h"

#include <functional>
#include <string>
#include <vector>

namespace tracer::recorder {

/// The architecture that this recorder was built for.
constexpr binary::Machine host_machine() {
#if defined(__x86_64__)
  return binary::Machine::x86_64;
#elif defined(__aarch64__)
  return binary::Machine::aarch64;
#elif defined(__arm__)
  return binary::Machine::arm;
#else
#error "tracer runs on x86-64, ARM and AArch64"
#endif
}

/// Debian's package with the compiler for this architecture.
std::string compiler_package(binary::Machine machine);

/// Where our runtime or relay for this architecture is, or should be.
std::string own_file(binary::Machine machine, std::string_view name);

inline constexpr std::string_view injected_runtime_name = "libmcount.injected.so";

bool runs_natively(binary::Machine machine);
/// The path of qemu-user for this architecture.
std::optional<std::string> find_emulator(binary::Machine machine);

namespace remote {
struct Deployment;
}

struct RemoteOptions {
  std::string host; ///< Empty for this machine.
  std::string ssh;
  std::string folder;
  std::vector<std::string> variables; ///< NAME=VALUE
};

struct ProgramOptions {
  std::vector<std::string> words; ///< The program and its arguments, as typed.
  uint32_t pid = 0;               ///< Of a running process, in place of those.
  std::string sysroot;
  bool has_symbol_paths = false;
  bool force = false;
  bool is_patched = false; ///< Then it needs no instrumentation.
  RemoteOptions remote;
};

struct Program {
  std::string path;
  std::string desk_path; ///< The same, or that of a copy if the program is on a board.
  std::vector<std::string> words;
  binary::Machine machine = host_machine();
  uint32_t pid = 0; ///< If it is running already.
  std::string runtime;
  std::string injected_runtime;
  std::string emulator; ///< Empty if it runs natively.
  std::string sysroot;
  bool needs_asan = false;
  bool is_elf = false;
  bool is_static = false; ///< And is to get the injected runtime.
  bool force = false;
  std::shared_ptr<remote::Deployment> remote; ///< Null if it runs on this machine.
};

struct PageSizeCheck {
  std::string program_name;
  std::string machine_name;
  uint32_t page_size = 0;
};

/// Fails, with the cure, if the program or its dynamic linker is laid out for smaller pages. The kernel would
/// answer that with SIGSEGV. `open_there` opens one of that machine's files.
void check_page_size(const binary::ElfFile& program, const PageSizeCheck& check,
                     const std::function<std::optional<binary::ElfFile>(const std::string&)>& open_there);

// These fail with the cause and the cure.

/// Leaves the runtime's files to the caller.
Program examine_process(const RunningProcess& process, const ProgramOptions& options);
Program examine_program(const ProgramOptions& options);

} // namespace tracer::recorder
