#include "recorder/session/recording.h"

#include "recorder/control/control_socket.h"
#include "recorder/drain/agent.h"
#include "recorder/modules/values.h"
#include "recorder/session/placement.h"
#include "recorder/system/signals.h"
#include "trace/version.h"
#include "utils/error.h"
#include "utils/terminal.h"
#include "utils/text.h"
#include "utils/units.h"

namespace tracer::recorder {
namespace {

using namespace std::chrono_literals;

class Recording {
public:
  Recording(const Program& program, const RecordOptions& options, TraceFile& file)
      : program_(program), options_(options), file_(file), selection_(filters_for_recorder(options.filters)) {
    abi::Session& session = memory_.session();
    session.clock = clock_.kind();
    session.is_emulated = context_.is_emulated;
    session.wants_libraries = patches_.wants_libraries();
    catalog_.search_symbols_in(options.symbol_search());
  }

  Outcome run() {
    write_session();
    const uint32_t pid = target_.prepare(program_);
    const SignalRelay signals(witness_, memory_, target_, pid);
    agent_.emplace(context_, pid);
    if (options_.filters.events && options_.filters.schedule_events && clock_.kind() != abi::Clock::none)
      agent_->watch_schedule();
    target_.start();
    steering_.start();
    file_.take_its_place();

    std::optional<ExitStatus> status;
    work_until([&] {
      signals.pass_on();
      return (status = target_.try_reap()).has_value();
    });
    if (status) agent_->program_has_ended();
    wait_for_descendants(signals);
    stop_recording();
    target_.finish();
    write_end(status);
    return outcome(status.value_or(ExitStatus()));
  }

private:
  abi::Clock choose_clock() const {
    const bool has_counter = program_.emulator.empty() && !facts_.counter.empty();
    return options_.clock == abi::Clock::counter && !has_counter ? abi::Clock::monotonic : options_.clock;
  }

  void write_session() {
    context_.start_time = host_.now();
    writer_.write(trace::Session{program_.words, std::string(machine_name(program_.machine)),
                                 facts_.host_name, facts_.kernel, std::string(clock_.name()),
                                 facts_.wall_time, context_.start_time, std::string(version)});
    if (!program_.emulator.empty()) writer_.write(trace::Property{"emulator", program_.emulator});
  }

  /// With no status the program's machine was lost, and the trace stays one that was cut short.
  void write_end(const std::optional<ExitStatus>& status) {
    if (const std::string summary = function_patches_.summary(); !summary.empty())
      writer_.write(trace::Property{"patches", summary});
    if (!status)
      writer_.flush();
    else if (options_.keeps_pid || options_.debugger.is_wanted)
      writer_.finish({trace::SessionEnd::unknown_status, 0, host_.now()});
    else
      writer_.finish(
          {static_cast<uint32_t>(status->code), static_cast<uint32_t>(status->signal), host_.now()});
  }

  /// Ends the recording early if it can't go on, but keeps waiting.
  void work_until(const std::function<bool()>& is_done) {
    for (uint32_t doorbell = memory_.doorbell(); host_.failure().empty() && !is_done();
         doorbell = memory_.doorbell()) {
      if (!has_stopped_) agent_->work();
      control_.serve([this](abi::Request request) { take_command(request); });
      const std::string reason = file_.failure().empty() ? steering_.reason_to_stop() : file_.failure();
      if (!has_stopped_ && !reason.empty()) {
        stop_recording();
        note("recording has stopped, and the program runs on: {}", reason);
      }
      memory_.sleep(doorbell, 20ms);
    }
  }

  void take_command(abi::Request request) {
    if (has_stopped_) fail("that recording has ended, and the program is running on untraced");
    agent_->work();
    steering_.take_command(request);
  }

  void stop_recording() {
    if (!std::exchange(has_stopped_, true)) agent_->finish();
  }

  void wait_for_descendants(const SignalRelay& signals) {
    constexpr uint64_t time_to_announce = 200'000'000;
    // Between exec and the runtime's start, a process has no memory attached.
    constexpr uint64_t time_for_exec = 2'000'000'000;
    const uint64_t start = host_.now();
    uint64_t last_in_use = start;
    bool has_announced = false;
    work_until([&] {
      const uint64_t now = host_.now();
      if (has_stopped_ || signals.was_asked_to_stop()) return true;
      if (!memory_.is_in_use())
        return (now - last_in_use > time_for_exec || !target_.descendant_may_join()) && !memory_.is_in_use();
      last_in_use = now;
      if (now - start > time_to_announce && !std::exchange(has_announced, true)) announce_waiting();
      return false;
    });
  }

  void announce_waiting() const {
    std::vector<std::string> pids;
    for (const uint32_t pid : agent_->census().live_pids()) pids.push_back(std::to_string(pid));
    note("{} has ended; waiting for the processes that it left running{}. Ctrl-C stops recording",
         program_.path, pids.empty() ? "" : fmt::format(" (pid {})", join(pids, ", ")));
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> all;
    for (const std::vector<std::string>& some :
         {selection_.warnings(), function_patches_.warnings(), catalog_.warnings(), values_.warnings()})
      all.insert(all.end(), some.begin(), some.end());
    return all;
  }

  std::vector<Outcome::Stack> named_last_stacks() const {
    constexpr size_t most_names = 20;
    std::vector<LastStack> stacks = agent_->last_stacks();
    std::ranges::sort(stacks, std::greater{}, &LastStack::last_time);
    std::vector<Outcome::Stack> named;
    named.reserve(stacks.size());
    for (const LastStack& stack : stacks) {
      std::vector<std::string> names;
      for (size_t i = stack.functions.size(); i > 0 && names.size() < most_names; i--)
        names.push_back(catalog_.name_of(stack.functions[i - 1]));
      named.push_back({stack.tid, std::move(names), stack.functions.size()});
    }
    return named;
  }

  Outcome outcome(ExitStatus status) {
    const Culler* culler = steering_.culler();
    return {.status = status,
            .calls = writer_.calls_written() - context_.events_written,
            .threads = agent_->census().threads_seen(),
            .processes = agent_->census().processes_seen(),
            .bytes = writer_.bytes_written(),
            .left_out = omissions_.totals(),
            .warnings = warnings(),
            .stacks = named_last_stacks(),
            .failure = host_.failure(),
            .patch_summary = function_patches_.summary(),
            .culled_functions = culler ? culler->culled_count() : 0};
  }

  const Program& program_;
  const RecordOptions& options_;
  TraceFile& file_;
  select::Selection selection_;
  PlacementMaker make_placement_ = choose_placement(program_, options_, file_);
  GroupWitness witness_;
  Placement placement_ = make_placement_();
  Host& host_ = *placement_.host;
  Target& target_ = *placement_.target;
  SharedMemory& memory_ = host_.memory();
  HostFacts facts_ = host_.facts();
  Clock clock_{host_, choose_clock()};
  trace::Writer writer_{[this](std::string_view bytes) { file_.write(bytes); }};
  Omissions omissions_{writer_};
  Values values_{{options_.values, options_.filters.syntax, options_.symbol_search(), omissions_},
                 program_.machine};
  Catalog catalog_{host_, writer_, omissions_, selection_};
  FunctionPatches function_patches_{options_.patches, options_.filters.syntax, omissions_};
  PatchPolicy patches_{
      {options_.filters.library_calls, options_.nested_library_calls}, program_.path, function_patches_};
  Context context_{host_,
                   target_,
                   memory_,
                   clock_,
                   writer_,
                   omissions_,
                   catalog_,
                   selection_,
                   patches_,
                   program_.machine,
                   !program_.emulator.empty(),
                   values_};
  Steering steering_{context_, options_.steering, options_.filters.starts_on};
  ControlSocket control_;
  std::optional<Agent> agent_;

  bool has_stopped_ = false;
};

} // namespace

Outcome record(const Program& program, const RecordOptions& options, TraceFile& file) {
  return Recording(program, options, file).run();
}

} // namespace tracer::recorder
