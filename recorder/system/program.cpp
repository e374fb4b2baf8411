#include "recorder/system/program.h"

#include "abi/version.h"
#include "binary/libraries.h"
#include "recorder/system/installation.h"
#include "utils/error.h"
#include "utils/file.h"
#include "utils/process.h"
#include "utils/text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace tracer::recorder {
namespace {

using binary::Machine;

std::string locate(const std::string& name) {
  if (name.find('/') == std::string::npos) {
    if (const auto path = find_in_path(name)) return *path;
    if (is_regular_file(name)) return locate("./" + name);
    throw Error(
        fmt::format("{}: no such program in PATH or in this folder. Check the name, or give its path", name),
        not_found_status);
  }
  if (access(name.c_str(), F_OK) != 0 && errno != EACCES)
    throw Error(fmt::format("{}: no such program. Check the path, or build it first", name),
                not_found_status);
  if (!is_regular_file(name))
    throw Error(fmt::format("{} can't be run: it is not a regular file that we may see", name),
                cannot_run_status);
  if (access(name.c_str(), X_OK) != 0)
    throw Error(fmt::format("{} can't be run: {}. Try `chmod +x {}`", name, errno_text(errno), name),
                cannot_run_status);
  return name;
}

bool is_script(const std::string& path) {
  const Fd file = try_open_file(path, O_RDONLY);
  char start[2] = {};
  return file && read(file.get(), start, sizeof start) == sizeof start && start[0] == '#' && start[1] == '!';
}

/// Without names, we would find neither its hook nor its unwinder.
bool lacks_needed_symbols(const binary::ElfFile& file, const ProgramOptions& options) {
  return file.is_static() && !file.has_symbol_table() && !options.has_symbol_paths;
}

void check_symbols(const binary::ElfFile& file, const std::string& name, const ProgramOptions& options) {
  if (lacks_needed_symbols(file, options))
    fail("{} is statically linked and stripped, so its hook and its unwinder can't be found. Give the "
         "unstripped "
         "copy with --with-syms",
         name);
}

void check_preloadable(const binary::ElfFile& file) {
  struct stat status = {};
  if (stat(file.path().c_str(), &status) == 0 && status.st_mode & (S_ISUID | S_ISGID))
    fail("{} is setuid or setgid, so tracer's runtime can't be preloaded into it. Trace a copy without that "
         "bit, as the user it needs",
         file.path());
}

void check_instrumented(const binary::ElfFile& file, const std::string& sysroot) {
  if (file.is_instrumented()) return;
  const char* library_path = getenv("LD_LIBRARY_PATH");
  const auto libraries = find_needed_libraries(file, {sysroot, library_path ? library_path : ""});
  if (!libraries.missing.empty() || std::ranges::any_of(libraries.found, &binary::ElfFile::is_instrumented))
    return;
  fail("{} has no instrumentation, and nor do its libraries. Build it with\n"
       "  gcc, clang:  -pg (with gcc -flto, when linking too)\n"
       "  rustc:       -Z instrument-mcount, with RUSTC_BOOTSTRAP=1 in the environment\n"
       "or trace it as it is with `-P .`, or pass --force if it loads or starts instrumented code",
       file.path());
}

void choose_emulator(Program& program, const binary::ElfFile& file) {
  const auto emulator = find_emulator(program.machine);
  if (!emulator)
    fail("{0} is for {1}, and qemu-{1} is not in PATH to run it. Install the package qemu-user", program.path,
         machine_name(program.machine));
  program.emulator = *emulator;
  const std::string linker(file.interpreter());
  if (!linker.empty() && !is_regular_file(program.sysroot + linker) && !is_regular_file(linker))
    fail("{} needs {}, which is not under {}. Name the board's root folder with --sysroot, or install the "
         "package {}",
         program.path, linker, program.sysroot, compiler_package(program.machine));
}

void examine_elf_file(Program& program, const binary::ElfFile& file, const ProgramOptions& options) {
  if (file.machine() == Machine::other)
    fail("{} is for an architecture that tracer doesn't know. It knows x86-64, ARM and AArch64",
         program.path);
  program.machine = file.machine();
  if (!options.force) check_symbols(file, program.path, options);
  if (!options.force) check_preloadable(file);
  program.is_elf = true;
  program.is_static = file.is_static() && !lacks_needed_symbols(file, options);
  const bool is_foreign = !runs_natively(program.machine);
  const bool is_remote = !options.remote.host.empty();
  if (is_foreign || is_remote) program.sysroot = options.sysroot;
  if (is_foreign && options.sysroot.empty())
    program.sysroot = fmt::format("/usr/{}", describe(program.machine).triple);
  if (is_foreign && !is_remote) choose_emulator(program, file);
  if (!is_foreign && !is_remote)
    check_page_size(file, {program.path, "this machine", static_cast<uint32_t>(getpagesize())},
                    [](const std::string& path) { return binary::ElfFile::try_open(path); });

  const bool can_tell = !file.is_static() || file.has_symbol_table();
  if (!options.force && !options.is_patched && can_tell) check_instrumented(file, program.sysroot);
  program.needs_asan = file.exports_symbol("__lsan_do_leak_check") ||
                       std::ranges::any_of(file.dynamic().needed, [](std::string_view name) {
                         return name.starts_with("libasan.") || name.starts_with("liblsan.") ||
                                name.starts_with("libclang_rt.asan");
                       });
}

Program examine_file(const ProgramOptions& options) {
  Program program;
  program.path = program.desk_path = locate(options.words.front());
  program.words = options.words;
  if (const auto file = binary::ElfFile::try_open(program.path))
    examine_elf_file(program, *file, options);
  else if (!options.force && !options.is_patched && !is_script(program.path))
    fail("{} is neither an ELF program nor a script that starts with #!, so it has no instrumentation (-pg). "
         "If it starts an instrumented program, pass --force",
         program.path);
  return program;
}

} // namespace

Program examine_process(const RunningProcess& process, const ProgramOptions& options) {
  const binary::ElfFile file(process.program_file);
  if (file.machine() == Machine::other)
    fail("process {} is for an architecture that tracer doesn't know. It knows x86-64, ARM and AArch64",
         process.pid);
  check_symbols(file, process.path, options);
  if (file_name(process.path).starts_with("qemu-"))
    fail("process {} is an emulator, whose program can't be attached to. Start that with `tracer record`",
         process.pid);
  Program program;
  program.path = process.path;
  program.desk_path = process.program_file;
  program.words = process.words;
  program.machine = file.machine();
  program.pid = process.pid;
  program.is_elf = true;
  return program;
}

std::string own_file(Machine machine, std::string_view name) {
  return fmt::format("{}/{}/{}", own_library_folder(), machine_name(machine), name);
}

void check_page_size(const binary::ElfFile& program, const PageSizeCheck& check,
                     const std::function<std::optional<binary::ElfFile>(const std::string&)>& open_there) {
  constexpr uint32_t smallest_page = 4096;
  if (check.page_size <= smallest_page) return;
  const auto check_file = [&](const binary::ElfFile& file, const std::string& name, std::string_view cure) {
    for (const binary::Segment& segment : file.segments())
      if (segment.alignment < check.page_size)
        throw Error(
            fmt::format("{} is aligned for pages of {} KB, and {} has pages of {} KB, so it can't run there, "
                        "traced or not. {}, or boot a kernel with 4 KB pages (on a Raspberry Pi 5, put "
                        "kernel=kernel8.img in /boot/firmware/config.txt)",
                        name, segment.alignment / 1024, check.machine_name, check.page_size / 1024, cure),
            cannot_run_status);
  };
  // The C library comes first, since linking the program again wouldn't help with that.
  const std::string linker(program.interpreter());
  if (const auto file = linker.empty() ? std::nullopt : open_there(linker))
    check_file(*file, fmt::format("{} needs {}, which", check.program_name, linker),
               "Build the program for AArch64");
  check_file(program, check.program_name, "Link it with -Wl,-z,max-page-size=65536");
}

bool runs_natively(Machine machine) {
  return machine == host_machine() ||
         (machine != Machine::other && machine == describe(host_machine()).also_runs);
}

std::optional<std::string> find_emulator(Machine machine) {
  const std::string name = fmt::format("qemu-{}", machine_name(machine));
  if (auto path = find_in_path(name)) return path;
  return find_in_path(name + "-static");
}

std::string compiler_package(Machine machine) {
  std::string package = fmt::format("g++-{}", describe(machine).triple);
  std::ranges::replace(package, '_', '-');
  return package;
}

Program examine_program(const ProgramOptions& options) {
  Program program = options.pid ? examine_process(find_process(options.pid), options) : examine_file(options);
  program.force = options.force;
  program.injected_runtime = own_file(program.machine, injected_runtime_name);
  program.runtime = own_file(program.machine, "libmcount.so");
  if (!is_regular_file(program.runtime))
    fail("{} is for {}, and the runtime for that, {}, is missing. Install the package {}, and build tracer "
         "again",
         program.path, machine_name(program.machine), program.runtime, compiler_package(program.machine));
  if (!binary::ElfFile(program.runtime).exports_symbol(TRACER_ABI_SYMBOL))
    fail("{} is from another version of tracer. Build or install tracer again", program.runtime);
  return program;
}

} // namespace tracer::recorder
