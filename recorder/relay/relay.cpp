#include "recorder/relay/relay.h"

#include "recorder/relay/files.h"
#include "utils/error.h"
#include "utils/units.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

namespace tracer::recorder::remote {
namespace {

/// A recorder sleeps on its doorbell alone, so descriptors ring it too, through SIGIO.
std::atomic<uint32_t*> doorbell;

/// The relay still stays for as long as a program that it has started, which would otherwise lose its
/// streams.
std::atomic<bool> is_terminated;

void ring_doorbell(int signal) {
  if (signal == SIGTERM) is_terminated = true;
  if (uint32_t* word = doorbell) __atomic_add_fetch(word, 1, __ATOMIC_SEQ_CST);
}

void redirect_to_null(int stream) { dup2(try_open_file("/dev/null", O_RDWR).get(), stream); }

/// With handlers, which exec undoes, so that the program starts with the usual dispositions.
Link open_link() {
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
  struct sigaction action = {};
  action.sa_handler = ring_doorbell;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGIO, SIGCHLD, SIGPIPE, SIGHUP, SIGTERM, SIGXFSZ})
    sigaction(signal, &action, nullptr);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  Link link(signalling(duplicate(STDIN_FILENO)), signalling(duplicate(STDOUT_FILENO)));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) redirect_to_null(stream);
  return link;
}

} // namespace

Relay::Relay(Fd login) : login_(std::move(login)), link_(open_link()) {}

void Relay::run() {
  for (serve_desk(); has_started_ || !(link_.is_closed() || (is_terminated && !ending_)); serve_desk()) {
    if (has_started_) {
      record();
      continue;
    }
    std::vector<pollfd> waits;
    link_.add_waits(waits);
    poll(waits.data(), waits.size(), -1);
  }
}

void Relay::record() {
  doorbell = &recording_->memory().session().doorbell;
  try {
    ending_ = recording_->run([this] {
      serve_desk();
      if (!is_terminated) return;
      recording_->stop_because("its relay was asked to end");
      recording_->stop_waiting();
    });
  } catch (const Error& error) {
    ending_.emplace().error = error.what();
    if (outlet_->kept() && !status_.has_traced_a_thread) outlet_->kept()->remove();
  }
  doorbell = nullptr;
  recording_.reset();
  has_started_ = false;
  streams_.drain_sources();
  if (const uint64_t size = streams_.discarded())
    ending_->outcome.warnings.push_back(
        fmt::format("{} of the program's output were lost, so that it needn't wait while the link stalled",
                    format_size(size)));
}

void Relay::serve_desk() {
  link_.pump();
  try {
    while (const std::optional<Frame> frame = link_.receive()) take_frame(*frame);
  } catch (const Error&) {
    if (!has_started_) throw;
    link_.close();
  }
  streams_.pump();
  if (has_started_) send_status();
  if (outlet_) outlet_->pump();
  if (ending_ && outlet_->has_sent_all())
    link_.send(FrameKind::ending, *std::exchange(ending_, std::nullopt));
  link_.flush();
  if (link_.is_closed() && login_) leave_login();
}

void Relay::send_status() {
  if (program_streams_) status_.modes = program_streams_->modes();
  std::string status = pack(status_);
  if (status != sent_status_) link_.send_bytes(FrameKind::status, sent_status_ = std::move(status));
}

void Relay::leave_login() {
  link_.close();
  redirect_to_null(STDERR_FILENO);
  login_.reset();
}

void Relay::take_frame(const Frame& frame) {
  if (recording_) recording_->plan().hear_from_desk(frame.kind);
  if (streams_.take_frame(frame)) return;
  Unpacker in(frame.payload);
  if (frame.kind >= FrameKind::facts) {
    try {
      answer(frame.kind, in);
    } catch (const Error& error) {
      link_.send(FrameKind::error, std::string(error.what()), error.exit_status());
    }
    return;
  }
  if (frame.kind == FrameKind::ping) {
    sent_status_.clear();
    return send_status();
  }
  if (!has_started_) return;
  switch (frame.kind) {
  case FrameKind::signal: return recording_->pass_signal(in.take<Signal>());
  case FrameKind::window: return program_streams_ ? program_streams_->resize(in.take<winsize>()) : void();
  case FrameKind::stop: return recording_->stop_because(in.take<std::string>());
  case FrameKind::stop_waiting: return recording_->stop_waiting();
  case FrameKind::plan: return recording_->plan().take_reply(in.take<Reply>());
  case FrameKind::open_calls: return recording_->plan().take_reply(in.take<StackReply>());
  default: return;
  }
}

void Relay::answer(FrameKind question, Unpacker& in) {
  const auto reply = [this](const auto&... values) { link_.send(FrameKind::reply, values...); };
  switch (question) {
  case FrameKind::facts: return reply(LocalHost().facts());
  case FrameKind::probe: {
    LocalHost host;
    return reply(probe_abilities(host));
  }
  case FrameKind::find_program: return reply(find_program(in.take<std::string>()));
  case FrameKind::find_process: return reply(describe_process(in.take<uint32_t>()));
  case FrameKind::read_file: {
    const Fd file = try_open_file(in.take<std::string>(), O_RDONLY);
    return reply(read_piece(file, in.take<uint64_t>(), file_piece_size));
  }
  case FrameKind::mappings:
    return reply(recording_ ? describe_mappings(in.take<uint32_t>(), recording_->memory())
                            : std::vector<MappedCode>());
  case FrameKind::list_kept: return reply(list_kept_traces(in.take<KeptPlace>()));
  case FrameKind::prepare: return reply(prepare(in.take<Launch>()));
  case FrameKind::start:
    if (!recording_) fail("the relay has no program to start");
    recording_->start();
    has_started_ = true;
    break;
  case FrameKind::request: {
    const auto pid = in.take<uint32_t>();
    take_request(pid, in.take<abi::Request>());
    break;
  }
  case FrameKind::leave:
    if (recording_) recording_->add_properties(in.take<std::vector<trace::Property>>());
    break;
  case FrameKind::finish:
    if (in.take<bool>() && outlet_ && outlet_->kept()) outlet_->kept()->remove();
    break;
  default: fail("the relay got a question that it doesn't know. Build tracer again");
  }
  reply();
}

uint32_t Relay::prepare(Launch launch) {
  status_ = {};
  sent_status_.clear();
  outlet_.emplace(link_, launch);
  if (!launch.streams.empty()) program_streams_.emplace(launch, streams_);
  recording_ = std::make_unique<BoardRecording>(std::move(launch), link_, *outlet_,
                                                program_streams_ ? &*program_streams_ : nullptr, status_);
  if (recording_->memory().session().drops) streams_.outlast_link();
  return recording_->pid();
}

void Relay::take_request(uint32_t pid, abi::Request request) {
  if (pid) return send_request(pid, request);
  if (!has_started_) fail("that recording has ended");
  recording_->take_command(request);
  if (request == abi::Request::snapshot) outlet_->send_all();
}

} // namespace tracer::recorder::remote
