#include "recorder/remote/remote_recording.h"

#include "recorder/control/control_socket.h"
#include "recorder/remote/board_view.h"
#include "recorder/remote/desk_planner.h"
#include "recorder/remote/desk_streams.h"
#include "recorder/system/descriptors.h"
#include "recorder/system/signals.h"

#include <unistd.h>

#include <random>

namespace tracer::recorder::remote {
namespace {

constexpr uint64_t millisecond = 1'000'000;

void check_ending(const Ending& ending, const Board& board) {
  if (!ending.error.empty()) fail("on {}, {}", board.options().host, ending.error);
}

/// Has the relay start the program or attach to it, and plans for it.
class Launcher {
public:
  Launcher(const Program& program, const RecordOptions& options) : program_(program), options_(options) {}

  /// All but the streams.
  Launch describe() const {
    Launch launch;
    launch.program = program_;
    launch.program.path = program_.remote->path;
    launch.program.runtime = board_.runtime_path(program_.machine);
    launch.program.injected_runtime = board_.copy_of(own_file(program_.machine, injected_runtime_name));
    launch.options = options_;
    launch.session = planner_.session_words();
    launch.kept_place = board_.kept_place();
    launch.token = token_;
    launch.variables = board_.options().variables;
    return launch;
  }

  Reply answer(const Frame& question) {
    acknowledge();
    Reply reply = planner_.answer(unpack<Question>(question.payload));
    board_.tell(FrameKind::plan, reply);
    follow_up(reply.news, !reply.expects_report);
    return reply;
  }

  void unwind(const Frame& question) {
    acknowledge();
    const StackReply reply = planner_.answer(unpack<StackQuestion>(question.payload));
    board_.tell(FrameKind::open_calls, reply);
    follow_up(reply.news, true);
  }

  Host& host() { return view_; }
  DeskPlanner& planner() { return planner_; }

private:
  void acknowledge() {
    board_.tell(FrameKind::planning);
    board_.flush();
  }

  void follow_up(const PlanNews& news, bool is_last) {
    board_.flush();
    has_new_symbols_ |= !news.functions.empty();
    if (is_last && is_kept(options_) && std::exchange(has_new_symbols_, false))
      keep_symbols(token_, planner_.symbols());
  }

  const Program& program_;
  const RecordOptions& options_;
  Board& board_ = program_.remote->board;
  BoardView view_{*program_.remote};
  DeskPlanner planner_{program_, options_, view_};
  uint64_t token_ = uint64_t{std::random_device()()} << 32 | std::random_device()();
  bool has_new_symbols_ = false;
};

/// Stands in for the program here, and writes the trace as it comes.
class RemoteRecording final : SignalTaker {
public:
  RemoteRecording(const Program& program, const RecordOptions& options, TraceFile& file)
      : program_(program), options_(options), file_(file) {}

  Outcome run() {
    Launch launch = launcher_.describe();
    if (!program_.pid) desk_streams_.describe(launch);
    window_ = launch.window;
    board_.ask<uint32_t>(FrameKind::prepare, launch);
    const SignalRelay signals(group_probe_, launcher_.host().memory(), *this);
    file_.claim();
    file_.expect_end_with(0);
    if (!program_.pid) connect_streams();
    board_.ask(FrameKind::start);
    if (!options_.has_next_run) release_inherited_descriptors(options_.keeps_output);
    if (!file_.has_earlier_trace()) file_.commit();

    std::string failure;
    try {
      follow(signals);
    } catch (const LinkLost& lost) {
      failure = lost.what();
    }
    if (ending_) check_ending(*ending_, board_);
    Outcome outcome = conclude();
    if (!failure.empty() && is_kept(options_))
      failure += fmt::format(". The recording goes on there, for `tracer collect {}`",
                             options_to_reach(board_.options()));
    if (!failure.empty()) outcome.failure = failure;
    release_board();
    return outcome;
  }

private:
  void pass_signal(const Signal& signal) override {
    if (debugger_ && signal.number == SIGCONT) return debugger_->pass_signal(signal);
    if (program_.pid && signal.number == SIGTSTP) return static_cast<void>(raise(SIGSTOP));
    const bool gdb_has_it = debugger_ && signal.went_to_group;
    if (gdb_has_it) return;
    board_.tell(FrameKind::signal, signal);
    ping();
  }

  std::optional<Stop> take_stop() override {
    if (debugger_) return debugger_->take_stop();
    if (std::exchange(stops_taken_, status_.stops) == status_.stops) return std::nullopt;
    desk_streams_.restore();
    return Stop{status_.stop_signal, 0};
  }

  /// With a debugger, the keyboard is gdb's.
  void connect_streams() {
    Streams& streams = board_.streams();
    streams.add_sink(Stream::output, duplicate(STDOUT_FILENO));
    streams.add_sink(Stream::error, duplicate(STDERR_FILENO));
    if (!debugger_) return streams.add_source(Stream::input, duplicate(STDIN_FILENO), isatty(STDIN_FILENO));
    Fd connection = debugger_->connect_to_us();
    if (!connection) fail("--gdb: gdb ended before it had connected. Check --gdb-command");
    streams.add_source(Stream::to_gdbserver, duplicate(connection.get()));
    streams.add_sink(Stream::from_gdbserver, std::move(connection));
  }

  void ping() {
    board_.tell(FrameKind::ping);
    is_status_due_ = true;
    last_ping_ = monotonic_now();
  }

  bool has_ended() {
    if (!ending_ || !debugger_) return ending_.has_value();
    const std::optional<ExitStatus> status = debugger_->try_reap();
    if (status) ending_->outcome.status = *status;
    return status.has_value();
  }

  void follow(const SignalRelay& signals) {
    constexpr uint64_t ping_interval = 1000 * millisecond;
    for (take_news(); !has_ended(); take_news()) {
      if (!status_.has_program_ended || debugger_) {
        signals.pass_on();
        signals.follow_stop([this](uint32_t /*doorbell*/) {
          board_.pump(false);
          take_news();
        });
      } else if (was_asked_to_stop() && !std::exchange(has_stopped_waiting_, true)) {
        board_.tell(FrameKind::stop_waiting);
        ping();
      }
      if (!program_.pid) follow_terminal();
      control_socket_.serve([this](abi::Request request) {
        board_.ask(FrameKind::request, uint32_t{0}, request);
        take_news();
      });
      if (!file_.failure().empty() && !std::exchange(has_told_failure_, true))
        board_.tell(FrameKind::stop, file_.failure());
      // A flight recorder leaves the link idle, for however long that is down.
      if (!options_.control.ring_size && !is_status_due_ && monotonic_now() - last_ping_ > ping_interval)
        ping();
      board_.pump(is_status_due_);
    }
  }

  void follow_terminal() {
    if (has_status_ && !debugger_) desk_streams_.follow(status_.modes);
    const winsize window = desk_streams_.window();
    if (pack(window) != pack(std::exchange(window_, window))) board_.tell(FrameKind::window, window);
  }

  void take_news() {
    try {
      while (const std::optional<Frame> frame = board_.take_news()) take(*frame);
    } catch (const Error& error) {
      board_.disconnect(error.what());
    }
  }

  void take(const Frame& frame) {
    switch (frame.kind) {
    case FrameKind::trace: return namer_.add(frame.payload);
    case FrameKind::question: launcher_.answer(frame); return;
    case FrameKind::stacks: return launcher_.unwind(frame);
    case FrameKind::ending: ending_ = unpack<Ending>(frame.payload); return;
    case FrameKind::status:
      status_ = unpack<Status>(frame.payload);
      has_status_ = true;
      is_status_due_ = false;
      if (status_.has_traced_a_thread) file_.commit();
      if (status_.has_program_ended && !debugger_) SignalRelay::program_has_ended();
      return;
    default: fail("the relay has sent what only the desk may");
    }
  }

  /// Tells `called` of the functions in the trace, and names those that were open at a crash.
  void name_functions(Ending& ending, select::Selection& called) {
    FunctionRegistry& functions = launcher_.planner().planner().functions();
    std::erase_if(ending.called, [&](const auto& entry) {
      return entry.second >= functions.function_count() + functions.event_count();
    });
    for (const auto& [id, planned] : ending.called)
      called.add_function(planned, functions.facts_about(planned));
    for (const FunctionTable::Entry& entry : ending.entries_without_file)
      called.add_function(0, FunctionTable::facts_without_file(entry));
    const auto name_calls = [&](Death& death) {
      for (Death::Stack& stack : death.stacks)
        for (size_t i = 0; i < std::min(stack.innermost_calls.size(), stack.innermost_names.size()); i++)
          if (const auto planned = ending.called.find(stack.innermost_calls[i]);
              planned != ending.called.end())
            stack.innermost_names[i] = functions.name_of(planned->second);
    };
    Deaths& deaths = ending.outcome.deaths;
    if (deaths.program) name_calls(*deaths.program);
    std::ranges::for_each(deaths.crashed_children, name_calls);
  }

  /// With no ending, the trace stays one that was cut short.
  Outcome conclude() {
    DeskPlanner& desk = launcher_.planner();
    select::Selection called(filters_for_recorder(options_.filters));
    if (ending_) name_functions(*ending_, called);
    const select::Selection& selection = ending_ ? called : desk.selection();
    namer_.finish(closing_properties(desk.planner(), selection));
    if (ending_ && (ending_->outcome.threads > 0 || ending_->outcome.status.number() == 0)) file_.commit();
    file_.finish();
    if (ending_ && ending_->numbering && options_.numbering) {
      *options_.numbering = std::move(*ending_->numbering);
      options_.numbering->modules = desk.module_numbering();
    }
    Outcome outcome = ending_ ? std::move(ending_->outcome) : Outcome();
    outcome.bytes = namer_.bytes_written();
    add_findings(outcome, desk.planner(), selection);
    if (ending_) std::ranges::copy(ending_->condition_warnings, std::back_inserter(outcome.warnings));
    return outcome;
  }

  void release_board() {
    try {
      board_.ask(FrameKind::finish, ending_ && file_.failure().empty());
    } catch (const LinkLost&) { // At worst, a trace that we have is also still there.
    }
    while (!board_.streams().drain_sinks() && !was_asked_to_stop()) continue;
    if (!options_.has_next_run) board_.log_out();
  }

  const Program& program_;
  const RecordOptions& options_;
  TraceFile& file_;
  Board& board_ = program_.remote->board;
  std::unique_ptr<Debugger> debugger_ =
      options_.debugger.is_wanted
          ? std::make_unique<Debugger>(options_.debugger, program_, options_.symbol_search())
          : nullptr;
  GroupSignalProbe group_probe_;
  Launcher launcher_{program_, options_};
  TraceNamer namer_{launcher_.planner().symbols(), [this](std::string_view bytes) { file_.write(bytes); },
                    options_.numbering ? options_.numbering->runs : 0};
  DeskStreams desk_streams_;
  ControlSocket control_socket_;

  Status status_;
  std::optional<Ending> ending_;
  winsize window_ = {};
  uint32_t stops_taken_ = 0;
  uint64_t last_ping_ = 0;
  bool has_status_ = false;
  bool is_status_due_ = false;
  bool has_stopped_waiting_ = false;
  bool has_told_failure_ = false;
};

} // namespace

Outcome record_on_board(const Program& program, const RecordOptions& options, TraceFile& file) {
  return RemoteRecording(program, options, file).run();
}

Started start_in_background(const Program& program, const RecordOptions& options) {
  // A program often loads its plug-ins first, and a script may take a while to get to the program.
  constexpr uint64_t quiet_time = 300 * millisecond;
  constexpr uint64_t quiet_time_without_sites = 10'000 * millisecond;
  constexpr uint64_t longest_stay = 30'000 * millisecond;
  Board& board = program.remote->board;
  Launcher launcher(program, options);
  Started started;
  started.pid = board.ask<uint32_t>(FrameKind::prepare, launcher.describe());
  board.ask(FrameKind::start);

  const uint64_t start = monotonic_now();
  bool is_report_due = false;
  bool is_attaching = program.pid != 0;
  for (uint64_t last_news = start; !started.status;) {
    const uint64_t now = monotonic_now();
    const bool is_quiet =
        now - last_news > (started.has_sites || program.pid ? quiet_time : quiet_time_without_sites);
    if (!is_report_due && !is_attaching && (is_quiet || now - start > longest_stay)) break;
    board.pump(is_report_due);
    while (const std::optional<Frame> frame = board.take_news()) {
      if (frame->kind == FrameKind::status) is_attaching &= !unpack<Status>(frame->payload).has_attached;
      if (frame->kind == FrameKind::stacks) launcher.unwind(*frame);
      if (frame->kind == FrameKind::ending) {
        const auto ending = unpack<Ending>(frame->payload);
        check_ending(ending, board);
        started.status = ending.outcome.status;
      }
      if (frame->kind == FrameKind::question) {
        const Reply reply = launcher.answer(*frame);
        started.has_sites |= !reply.sites.empty();
        for (const trace::LeftOut& omission : reply.news.left_out)
          trace::add_to_totals(started.findings.left_out, omission);
        is_report_due = reply.expects_report;
      }
      last_news = monotonic_now();
    }
  }
  DeskPlanner& desk = launcher.planner();
  board.ask(FrameKind::leave, closing_properties(desk.planner(), desk.selection()));
  board.log_out();
  add_findings(started.findings, desk.planner(), desk.selection());
  return started;
}

} // namespace tracer::recorder::remote
