#include "recorder/session/placement.h"

#include "recorder/inject/targets.h"
#include "recorder/session/kept_pid.h"

#include <csignal>

namespace tracer::recorder {
namespace {

/// Our child is gdb, or else qemu with gdb beside it. Either way the run ends when gdb does.
class DebuggedTarget : public LocalTarget {
public:
  DebuggedTarget(const SharedMemory& memory, std::shared_ptr<Debugger> debugger)
      : LocalTarget(memory), debugger_(std::move(debugger)) {}

  uint32_t prepare(const Program& program) override {
    Invocation invocation = plan_invocation(program, session_address());
    is_emulated_ = !program.emulator.empty();
    if (!is_emulated_) return prepare_invocation(debugger_->around(std::move(invocation)));
    invocation.arguments.insert(invocation.arguments.begin() + 1, {"-g", debugger_->socket_path()});
    return prepare_invocation(std::move(invocation));
  }

  void start() override {
    LocalTarget::start();
    if (!is_emulated_) return;
    debugger_->connect_to_stub();
    subreaper_->exclude_current_children();
  }

  std::optional<ExitStatus> try_reap() override {
    if (!is_emulated_) return LocalTarget::try_reap();
    emulator_has_ended_ = emulator_has_ended_ || LocalTarget::try_reap();
    const std::optional<ExitStatus> status = debugger_->try_reap();
    if (status && !emulator_has_ended_) kill(static_cast<pid_t>(pid_), SIGKILL); // It may be waiting for gdb.
    return emulator_has_ended_ ? status : std::nullopt;
  }

  void pass_signal(const Signal& signal) override {
    if (is_emulated_ && signal.number == SIGCONT) debugger_->pass_signal(signal);
    if (!emulator_has_ended_) LocalTarget::pass_signal(signal);
  }

  std::optional<Stop> take_stop() override {
    return is_emulated_ ? debugger_->take_stop() : LocalTarget::take_stop();
  }

private:
  std::shared_ptr<Debugger> debugger_;
  bool is_emulated_ = false;
  bool emulator_has_ended_ = false;
};

template <typename Kind, typename... Arguments>
Placement on_this_machine(const Arguments&... arguments) {
  auto host = std::make_unique<LocalHost>();
  auto target = std::make_unique<Kind>(host->memory(), arguments...);
  return {std::move(host), std::move(target)};
}

} // namespace

PlacementMaker choose_placement(const Program& program, const RecordOptions& options, const TraceFile& file) {
  if (options.keeps_pid) {
    file.lock_for_scripts(); // The recorder outlives the program.
    return [&program, kept = leave_pid_to_program(program)] {
      return on_this_machine<KeptPidTarget>(program, kept);
    };
  }
  std::shared_ptr<Debugger> debugger;
  if (options.debugger.is_wanted)
    debugger = std::make_shared<Debugger>(options.debugger, program, options.symbol_search());
  if (debugger) return [debugger] { return on_this_machine<DebuggedTarget>(debugger); };
  return [&program] {
    auto host = std::make_unique<LocalHost>();
    auto target = make_local_target(host->memory(), program);
    return Placement{std::move(host), std::move(target)};
  };
}

} // namespace tracer::recorder
