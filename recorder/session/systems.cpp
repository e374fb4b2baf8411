#include "recorder/session/systems.h"

#include "recorder/remote/remote_system.h"
#include "recorder/session/kept_pid.h"

#include <sys/file.h>

#include <csignal>

namespace tracer::recorder {
namespace {

/// Our child is gdb, or else qemu with gdb beside it. Either way the run ends when gdb does.
class DebuggedSystem : public LocalSystem {
public:
  explicit DebuggedSystem(std::shared_ptr<Debugger> debugger) : debugger_(std::move(debugger)) {}

  uint32_t prepare_program(const Program& program) override {
    Invocation invocation = plan_invocation(program, memory().address());
    is_emulated_ = !program.emulator.empty();
    if (!is_emulated_) return prepare(debugger_->around(std::move(invocation)));
    invocation.arguments.insert(invocation.arguments.begin() + 1, {"-g", debugger_->socket_path()});
    return prepare(std::move(invocation));
  }

  void start_program() override {
    LocalSystem::start_program();
    if (is_emulated_) debugger_->connect_to_stub();
  }

  std::optional<ExitStatus> try_reap_program() override {
    if (!is_emulated_) return LocalSystem::try_reap_program();
    emulator_has_ended_ = emulator_has_ended_ || LocalSystem::try_reap_program();
    const std::optional<ExitStatus> status = debugger_->try_reap();
    if (status && !emulator_has_ended_) pass_signal(SIGKILL, false); // It may still be waiting for gdb.
    return emulator_has_ended_ ? status : std::nullopt;
  }

private:
  std::shared_ptr<Debugger> debugger_;
  bool is_emulated_ = false;
  bool emulator_has_ended_ = false;
};

} // namespace

SystemMaker choose_system(const Program& program, const RecordOptions& options, const TraceFile& file) {
  if (options.keeps_pid) {
    flock(file.fd(), LOCK_EX | LOCK_NB); // Lets a script wait for the recorder, which outlives the program.
    return [kept = leave_pid_to_program()] { return std::make_unique<KeptPidSystem>(kept); };
  }
  std::shared_ptr<Debugger> debugger;
  if (options.debugger.is_wanted)
    debugger = std::make_shared<Debugger>(options.debugger, program, options.symbol_search());
  if (program.remote) return [&program, debugger] { return remote::remote_system(program, debugger.get()); };
  if (debugger) return [debugger] { return std::make_unique<DebuggedSystem>(debugger); };
  return [] { return std::make_unique<LocalSystem>(); };
}

} // namespace tracer::recorder
