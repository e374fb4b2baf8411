#include "recorder/relay/relay.h"

#include "recorder/relay/files.h"
#include "utils/error.h"
#include "utils/process.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace tracer::recorder::remote {
namespace {

// We sleep on the doorbell alone, so descriptors ring it too, through SIGIO.
uint32_t* doorbell;
std::atomic<uint32_t> rings_by_descriptors;

void ring_doorbell(int signal) {
  if (signal != SIGCHLD) rings_by_descriptors++;
  __atomic_add_fetch(doorbell, 1, __ATOMIC_SEQ_CST);
}

uint32_t rings_by_processes() { return load_acquire(*doorbell) - rings_by_descriptors; }

/// With handlers, which exec undoes, so that the program starts with the usual dispositions.
Link open_link(SharedMemory& memory) {
  doorbell = &memory.session().doorbell;
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
  struct sigaction action = {};
  action.sa_handler = ring_doorbell;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGIO, SIGCHLD, SIGPIPE, SIGHUP}) sigaction(signal, &action, nullptr);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  return {signalling(duplicate(STDIN_FILENO)), signalling(duplicate(STDOUT_FILENO))};
}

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

} // namespace

Relay::Relay() : link_(open_link(host_.memory())) {}

void Relay::run() {
  using namespace std::chrono_literals;
  while (!link_.is_closed()) {
    const uint32_t seen = host_.memory().doorbell();
    link_.pump();
    while (const std::optional<Frame> frame = link_.receive()) take_frame(*frame);
    streams_.pump();
    if (update_deadline_ && (rings_by_processes() != rings_at_update_ || host_.now() >= *update_deadline_))
      send_update();
    if (!link_.pump()) host_.memory().sleep(seen, 20ms);
  }
  host_.memory().end_session();
  for (const int number : {SIGHUP, SIGCONT}) send_signal({.number = number, .went_to_group = true});
  // The doorbell is about to go.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
}

void Relay::take_frame(const Frame& frame) {
  if (streams_.take_frame(frame)) return;
  ByteReader in = frame.reader();
  if (frame.kind == FrameKind::signal) return send_signal(take<Signal>(in));
  try {
    answer(frame.kind, in);
  } catch (const Error& error) {
    link_.send(FrameKind::error, std::string(error.what()), error.exit_status());
  }
}

void Relay::answer(FrameKind question, ByteReader& in) {
  const auto reply = [this](const auto&... values) { link_.send(FrameKind::reply, values...); };
  switch (question) {
  case FrameKind::update: return begin_update(take<UpdateRequest>(in));
  case FrameKind::facts: return reply(host_.facts(), host_.memory().id());
  case FrameKind::probe: return reply(probe_abilities(host_));
  case FrameKind::find_program: return reply(find_program(take<std::string>(in)));
  case FrameKind::read_file: {
    const auto path = take<std::string>(in);
    return reply(read_piece(path, in.u64(), file_piece_size));
  }
  case FrameKind::prepare: return reply(prepare(take<Launch>(in)));
  case FrameKind::mappings: return reply(describe_mappings(in.u32()));
  case FrameKind::watch_schedule: target_.watch_schedule(); break;
  case FrameKind::start: target_.start(); break;
  case FrameKind::add_slots: host_.memory().add_slots(); break;
  case FrameKind::finish: streams_.drain_sources(); break;
  default: fail("the relay got a question that it doesn't know. Build tracer again");
  }
  reply();
}

uint32_t Relay::prepare(const Launch& launch) {
  for (const std::string& variable : launch.variables) {
    const size_t equals = variable.find('=');
    setenv(variable.substr(0, equals).c_str(), variable.substr(equals + 1).c_str(), 1);
  }
  program_streams_.emplace(launch, streams_);
  Program program;
  program.path = launch.path;
  program.words = launch.words;
  program.runtime = launch.runtime;
  program.needs_asan = launch.needs_asan;
  Invocation invocation = plan_invocation(program, host_.memory().address());
  if (launch.under_gdbserver) put_under_gdbserver(invocation);
  const uint32_t pid = target_.prepare_invocation(std::move(invocation));
  program_streams_->close_child_ends();
  pid_ = static_cast<int>(pid);
  return pid;
}

void Relay::begin_update(const UpdateRequest& request) {
  sender_.apply(request);
  if (program_streams_) program_streams_->resize(request.window);
  clock_ = request.clock;
  update_deadline_ = host_.now() + uint64_t{request.wait_ms} * 1'000'000;
}

void Relay::send_update() {
  update_deadline_.reset();
  rings_at_update_ = rings_by_processes();
  Update update;
  const bool has_just_ended = pid_ && !status_ && (status_ = target_.try_reap());
  update.has_ended = status_.has_value();
  update.status = status_.value_or(ExitStatus());
  if (const std::optional<Stop> stop = pid_ && !status_ ? target_.take_stop() : std::nullopt)
    update.stop_signal = stop->signal;
  update.has_descendants = status_ && target_.has_descendants();
  update.is_in_use = host_.memory().is_in_use();
  update.signalled = target_.collect_signalled();
  update.exit_check = sender_.check_exits(has_just_ended || !update.signalled.empty());
  update.clocks = host_.read_clocks(clock_);
  sender_.take_changes(update);
  update.switches = target_.collect_switches();
  update.lost_switches = target_.lost_switches();
  if (program_streams_) update.modes = program_streams_->modes();
  update.time = host_.now();
  link_.send(FrameKind::reply, update);
}

void Relay::send_signal(const Signal& signal) const {
  if (!pid_ || status_) return;
  if (signal.went_to_group) kill(-pid_, signal.number);
  if (!signal.went_to_group || getpgid(pid_) != pid_) signal.send_to(pid_);
}

} // namespace tracer::recorder::remote
