#include "recorder/session/recorder.h"

#include "recorder/session/untraced_programs.h"
#include "recorder/system/machine_load.h"
#include "recorder/system/trials.h"
#include "trace/select/description.h"
#include "trace/version.h"
#include "utils/error.h"
#include "utils/terminal.h"
#include "utils/text.h"

namespace tracer::recorder {

Recorder::Recorder(const Program& program, const RecordOptions& options, Host& host, Target& target,
                   Plan& plan, select::Selection& selection, trace::Writer& writer,
                   trace::Omissions& omissions)
    : program_(program), options_(options), host_(host), target_(target), plan_(plan), writer_(writer),
      omissions_(omissions),
      controller_(options.control, options.filters, host, clock_.kind(), plan, selection, writer, omissions),
      collector_(host, target, clock_, plan, controller_, selection, writer, omissions, start_time_) {
  memory_.session().clock = clock_.kind();
  // Only where it matters, since the filter may log a refusal.
  if (options.values.all || !options.values.rules.empty() || !options.events.probes.empty())
    memory_.session().tried_filters = try_seccomp_filters();
  ask_for_readings(memory_.session().readings, options.events, options.filters);
}

abi::Clock Recorder::choose_clock() const {
  // A system call must sort between the two ends of its caller, which takes the kernel's own clock.
  const bool has_counter =
      program_.emulator.empty() && !facts_.counter.empty() && !options_.events.kernel.is_wanted();
  return options_.clock == abi::Clock::counter && !has_counter ? abi::Clock::monotonic : options_.clock;
}

uint32_t Recorder::prepare() {
  writer_.write(trace::Session{program_.words, std::string(machine_name(program_.machine)), facts_.host_name,
                               facts_.kernel, std::string(clock_.name()), facts_.wall_time, start_time_,
                               std::string(version)});
  if (!program_.emulator.empty()) writer_.write(trace::Property{"emulator", program_.emulator});
  const std::string filters = select::describe_filters(options_.filters);
  writer_.write(trace::Property{select::filters_property, filters.empty() ? "none" : filters});
  if (options_.events.kernel.is_wanted())
    kernel_.emplace(options_.events.kernel, memory_.session().system_clock);
  pid_ = target_.prepare(program_);
  if (kernel_) watch_kernel();
  return pid_;
}

void Recorder::watch_kernel() {
  kernel_->follow(pid_);
  collector_.watch_kernel(*kernel_);
  // The runtime must report every call of -N, however brief, for its system calls to be hidden.
  memory_.session().filter.brief_ticks = 1;
}

void Recorder::watch_schedule() {
  if (options_.filters.events && options_.filters.schedule_events && clock_.kind() != abi::Clock::none)
    collector_.watch_schedule();
}

/// Ends the recording early if it can't go on, but keeps waiting.
void Recorder::work_until(const std::function<bool()>& is_done) {
  for (uint32_t doorbell = memory_.doorbell(); !is_done(); doorbell = memory_.doorbell()) {
    if (!has_stopped_) collector_.work(holds_events_);
    control_socket_.serve([this](abi::Request request) { take_command(request); });
    end_round(doorbell);
  }
}

void Recorder::end_round(uint32_t doorbell) {
  if (!collector_.awaits_open_calls()) stop_because(controller_.reason_to_stop());
  memory_.sleep(doorbell, std::chrono::milliseconds(20));
}

void Recorder::serve_processes(uint32_t doorbell) {
  target_.follow_execs();
  if (!has_stopped_) collector_.work(holds_events_);
  end_round(doorbell);
}

ExitStatus Recorder::wait_for_program(const std::function<void()>& attend) {
  std::optional<ExitStatus> status;
  work_until([&] {
    attend();
    if (target_.attach_state().has_attached && !has_stopped_ && !std::exchange(has_attached_, true)) {
      controller_.start();
      if (!options_.is_background) note("attached to process {}. Ctrl-C detaches", pid_);
    }
    status = target_.try_reap();
    if (status && program_.pid && !has_stopped_) collector_.work(holds_events_); // The stacks may be new.
    return status && !collector_.awaits_open_calls();
  });
  collector_.program_has_ended(pid_, static_cast<uint32_t>(status->signal));
  return *status;
}

void Recorder::wait_for_descendants(const std::function<bool(bool)>& attend) {
  constexpr uint64_t time_to_announce = 200'000'000;
  const uint64_t start = host_.now();
  bool has_announced = false;
  work_until([&] {
    if (has_stopped_ || program_.pid || (!target_.has_descendants() && !memory_.is_in_use())) return true;
    const bool announces = host_.now() - start > time_to_announce && !std::exchange(has_announced, true);
    if (attend(has_announced)) return true;
    if (announces) announce_waiting();
    return false;
  });
}

void Recorder::announce_waiting() const {
  std::vector<std::string> pids;
  for (const uint32_t pid : live_pids()) pids.push_back(std::to_string(pid));
  note("{} has ended; waiting for the processes that it left running{}. Ctrl-C stops recording",
       program_.path, pids.empty() ? "" : fmt::format(" (pid {})", join(pids, ", ")));
}

void Recorder::take_command(abi::Request request) {
  if (request == abi::Request::finish) return stop_because("`tracer collect --stop` asked for that");
  if (has_stopped_) fail("that recording has ended, and the program is running on untraced");
  request == abi::Request::snapshot ? controller_.prepare_for_snapshot() : controller_.drain_soon();
  collector_.work();
  controller_.take_command(request);
}

void Recorder::stop() {
  if (std::exchange(has_stopped_, true)) return;
  target_.detach();
  pseudo_calls_ = collector_.finish();
  kernel_.reset();
  report_untraced_programs(program_, memory_.session(), omissions_);
  writer_.flush();
}

void Recorder::stop_because(const std::string& reason) {
  if (has_stopped_ || reason.empty()) return;
  stop();
  if (program_.pid) return note("detaching: {}", reason);
  note("recording has stopped, and the program runs on: {}", reason);
}

void Recorder::write_end(ExitStatus status) {
  const bool is_parent = !options_.keeps_pid && !options_.debugger.is_wanted && !program_.pid;
  write_figures(is_parent);
  if (is_parent)
    writer_.finish({static_cast<uint32_t>(status.code), static_cast<uint32_t>(status.signal), host_.now()});
  else
    writer_.finish({trace::SessionEnd::unknown_status, 0, host_.now()});
}

/// At the end, so that the program doesn't wait for them. Several runs have the machine's from the first.
void Recorder::write_figures(bool is_parent) {
  constexpr uint64_t room_needed = 1024;
  if (controller_.check_room() < room_needed || writer_.numbering().runs > 1) return;
  for (const trace::Property& property : describe_machine()) writer_.write(property);
  if (!is_parent || options_.numbering) return;
  for (const trace::Property& property : describe_usage()) writer_.write(property);
}

Outcome Recorder::outcome(ExitStatus status) {
  Outcome outcome;
  outcome.status = status;
  outcome.calls = writer_.calls_written() - pseudo_calls_;
  outcome.threads = collector_.tasks().threads_seen();
  outcome.processes = collector_.tasks().processes_seen();
  outcome.functions = plan_.functions().function_count();
  outcome.has_loaded_runtime = memory_.session().next_serial > 0;
  outcome.bytes = writer_.bytes_written();
  outcome.left_out = omissions_.totals();
  outcome.deaths = collector_.deaths();
  if (const CullPolicy* policy = plan_.cull_policy()) outcome.culled_functions = policy->culled_count();
  outcome.waits = controller_.waits();
  outcome.has_blocked_threads = collector_.has_blocked_threads();
  outcome.attachment = target_.attach_state();
  return outcome;
}

} // namespace tracer::recorder
