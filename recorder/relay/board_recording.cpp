#include "recorder/relay/board_recording.h"

#include "recorder/inject/targets.h"
#include "utils/error.h"
#include "utils/process.h"
#include "utils/units.h"

#include <unistd.h>

#include <csignal>

namespace tracer::recorder::remote {
namespace {

/// gdbserver starts it through a shell, and speaks on its own standard input and output.
void put_under_gdbserver(Invocation& invocation) {
  const auto gdbserver = find_in_path("gdbserver");
  if (!gdbserver)
    fail("there is no gdbserver in PATH, and --gdb needs it. Install the package gdbserver there");
  std::vector<std::string> words = settings_for_shell(invocation);
  // gdbserver counts the execs, and BusyBox's shell would run a plain `env` without one.
  words.insert(words.begin(), {"gdbserver", "--wrapper", find_in_path("env").value_or("env")});
  words.insert(words.end(), {"--", "-", invocation.path});
  words.insert(words.end(), invocation.arguments.begin() + 1, invocation.arguments.end());
  invocation.path = *gdbserver;
  invocation.arguments = std::move(words);
  invocation.environment = own_environment();
}

class ServedTarget final : public LocalTarget {
public:
  using LocalTarget::LocalTarget;

  uint32_t prepare(const Program& program) override {
    Invocation invocation = plan_invocation(program, session_address());
    put_under_gdbserver(invocation);
    return prepare_invocation(std::move(invocation));
  }
};

std::unique_ptr<Target> target_for(const Launch& launch, SharedMemory& memory,
                                   const ProgramStreams* streams) {
  const auto before_exec = [streams] {
    if (streams) return streams->adopt_in_child();
    setsid();
    dup2(STDOUT_FILENO, STDERR_FILENO); // That is /dev/null.
  };
  if (launch.options.debugger.is_wanted) return std::make_unique<ServedTarget>(memory, before_exec);
  return make_local_target(memory, launch.program, before_exec);
}

/// What is kept has a limit. That ends a recording, unless it is a flight recorder, whose last snapshot may
/// be the one that matters.
Launch with_limit(Launch launch, const KeptFile* kept) {
  ControlOptions& control = launch.options.control;
  if (kept && !control.max_size) control.max_size = kept->usual_limit();
  if (control.ring_size) control.room_for_snapshots = std::exchange(control.max_size, 0);
  return launch;
}

} // namespace

BoardRecording::BoardRecording(Launch launch, Link& link, Outlet& outlet, ProgramStreams* streams,
                               Status& status)
    : launch_(with_limit(std::move(launch), outlet.kept())), link_(link), outlet_(outlet), status_(status),
      target_(target_for(launch_, host_.memory(), streams)) {
  for (const std::string& variable : launch_.variables) {
    const size_t equals = variable.find('=');
    setenv(variable.substr(0, equals).c_str(), variable.substr(equals + 1).c_str(), 1);
  }
  pid_ = recorder_.prepare();
  if (streams) streams->close_child_ends();
  recorder_.watch_schedule();
}

void BoardRecording::start() {
  KeptFile* kept = outlet_.kept();
  if (kept) kept->create(launch_.token, pid_, launch_.program.path);
  try {
    target_->start();
  } catch (const Error&) {
    if (kept) kept->remove();
    throw;
  }
  recorder_.begin();
  writer_.flush();
  outlet_.release();
}

Ending BoardRecording::run(const std::function<void()>& serve_desk) {
  const ExitStatus status = recorder_.wait_for_program([&] {
    if (const std::optional<Stop> stop = target_->take_stop()) {
      status_.stops++;
      status_.stop_signal = stop->signal;
    }
    serve_desk();
    attend();
  });
  status_.has_program_ended = true;
  recorder_.wait_for_descendants([&](bool /*is_announced*/) {
    serve_desk();
    attend();
    return is_asked_to_stop_;
  });
  recorder_.stop();
  recorder_.write_end(status);
  outlet_.release();

  Ending ending{"",
                recorder_.outcome(status),
                plan_.called(),
                plan_.functions().entries_without_file(),
                launch_.options.numbering,
                selection_.condition_warnings()};
  if (KeptFile* kept = outlet_.kept()) {
    kept->mend();
    kept->unlock();
    ending.outcome.failure = kept->failure();
  }
  return ending;
}

void BoardRecording::attend() {
  status_.has_traced_a_thread = recorder_.has_traced_a_thread();
  status_.has_attached = target_->attach_state().has_attached;
  plan_.check_desk();
  recorder_.hold_events(outlet_.is_congested());
  if (KeptFile* kept = outlet_.kept())
    tend_kept_file(*kept);
  else if (link_.is_closed() && !std::exchange(has_lost_link_, true))
    lose_link();
}

void BoardRecording::tend_kept_file(KeptFile& kept) {
  recorder_.stop_because(kept.failure());
  const uint64_t room = launch_.options.control.room_for_snapshots;
  constexpr uint64_t least_room_for_records = 1 << 20;
  if (room && outlet_.bytes_held() > std::max(room, least_room_for_records))
    recorder_.controller().stop_at(
        host_.now(),
        fmt::format("its lists of threads and functions outgrew --max-size {}", format_size(room)));
  constexpr uint64_t mending_interval = 1'000'000'000;
  if (host_.now() < next_mending_) return;
  next_mending_ = host_.now() + mending_interval;
  kept.mend();
}

/// A program that may wait for the link also gets SIGHUP when that goes, as from a terminal.
void BoardRecording::lose_link() {
  recorder_.stop();
  if (memory().session().drops) return;
  for (const int number : {SIGHUP, SIGCONT}) pass_signal({.number = number, .went_to_group = true});
}

void BoardRecording::pass_signal(const Signal& signal) const {
  if (status_.has_program_ended) return;
  if (launch_.program.pid) return target_->pass_signal(signal);
  const auto pid = static_cast<pid_t>(pid_);
  if (signal.went_to_group) kill(-pid, signal.number);
  if (!signal.went_to_group || getpgid(pid) != pid) signal.send_to(pid);
}

void BoardRecording::add_properties(const std::vector<trace::Property>& properties) {
  for (const trace::Property& property : properties) writer_.write(property);
  writer_.flush();
}

} // namespace tracer::recorder::remote
