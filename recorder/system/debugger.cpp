#include "recorder/system/debugger.h"

#include "recorder/system/installation.h"
#include "recorder/system/signals.h"
#include "utils/error.h"
#include "utils/process.h"
#include "utils/text.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

namespace tracer::recorder {
namespace {

std::string find_gdb(binary::Machine machine) {
  const std::vector<std::string> names =
      machine == host_machine()
          ? std::vector<std::string>{"gdb", "gdb-multiarch"}
          : std::vector<std::string>{"gdb-multiarch", fmt::format("{}-gdb", describe(machine).triple)};
  for (const std::string& name : names)
    if (find_in_path(name)) return name;
  fail("--gdb: there is no {} in PATH. Install the package {}, or name a gdb for {} with --gdb-command",
       list_alternatives(names), names.front(), machine_name(machine));
}

} // namespace

Debugger::Debugger(const DebuggerOptions& options, const Program& program, const binary::SymbolSearch& search)
    : command_(options.command.empty() ? find_gdb(program.machine) : options.command) {
  if (!program.is_elf) fail("--gdb needs an ELF program, and {} is none", program.path);
  const binary::ElfFile file(program.desk_path);
  const binary::SymbolFile symbols = binary::find_debug_file({program.desk_path, file.build_id()}, search);
  first_arguments_ = {"-quiet",
                      "-ix",
                      own_library_folder() + "/gdb_stubs.py",
                      "-exec",
                      program.desk_path,
                      "-symbols",
                      symbols.file ? symbols.file->path() : program.desk_path};
  // Without a sysroot, gdb fetches a board's libraries itself.
  const std::string sysroot = program.remote ? search.sysroot : program.sysroot;
  const std::string runtime_folder = program.runtime.substr(0, program.runtime.rfind('/'));
  if (!sysroot.empty())
    first_arguments_.insert(first_arguments_.end(), {"-iex", "set sysroot " + sysroot, "-iex",
                                                     "set solib-search-path " + runtime_folder});
  // Not in TMPDIR, since a socket's path must be short.
  if (!mkdtemp(folder_.data())) fail("--gdb: no folder can be made in /tmp: {}", errno_text(errno));
}

Debugger::~Debugger() {
  unlink(socket_path().c_str());
  rmdir(folder_.c_str());
}

/// The user's own options come last, so that their -ex commands find the program started.
Invocation Debugger::gdb_with(const std::vector<std::string>& arguments) const {
  const std::string script = fmt::format(R"(set -- {}; gdb=$1; shift; exec "$gdb" {} {} "$@")", command_,
                                         shell_quoted(first_arguments_), shell_quoted(arguments));
  return {"/bin/sh", {"--gdb-command", "-c", script}, own_environment(), {}};
}

Invocation Debugger::around(Invocation program) const {
  const std::vector<std::string> arguments(program.arguments.begin() + 1, program.arguments.end());
  Invocation gdb = gdb_with({"-ex", "set exec-wrapper env " + join(settings_for_shell(program), " "), "-ex",
                             "starti " + shell_quoted(arguments)});
  gdb.runtime_alias = std::move(program.runtime_alias);
  return gdb;
}

void Debugger::start() {
  gdb_ = std::make_unique<Child>(gdb_with({"-ex", "target remote " + socket_path()}), unblock_signals);
  gdb_->start();
}

void Debugger::connect_to_stub() {
  constexpr int patience_ms = 10'000;
  for (int waited_ms = 0; waited_ms < patience_ms && access(socket_path().c_str(), F_OK) != 0; waited_ms++)
    usleep(1000);
  start();
}

Fd Debugger::connect_to_us() {
  sockaddr_un address = {};
  address.sun_family = AF_UNIX;
  socket_path().copy(address.sun_path, sizeof address.sun_path - 1);
  const Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), 1) != 0)
    fail("--gdb: {} can't be made: {}", socket_path(), errno_text(errno));
  start();
  for (pollfd wait{listener.get(), POLLIN, 0}; !try_reap();)
    if (poll(&wait, 1, 100) > 0) return Fd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  return {};
}

std::optional<ExitStatus> Debugger::try_reap() {
  if (gdb_ && !status_) status_ = gdb_->try_reap();
  return status_;
}

std::optional<Stop> Debugger::take_stop() const {
  const int signal = gdb_ && !status_ ? gdb_->take_stop_signal() : 0;
  return signal ? std::optional(Stop{signal, gdb_->pid()}) : std::nullopt;
}

void Debugger::pass_signal(const Signal& signal) const {
  if (gdb_ && !status_ && !signal.went_to_group) signal.send_to(static_cast<int>(gdb_->pid()));
}

} // namespace tracer::recorder
