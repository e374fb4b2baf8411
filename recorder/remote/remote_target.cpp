#include "recorder/remote/remote_target.h"

#include "recorder/remote/desk_streams.h"
#include "recorder/remote/remote_program.h"
#include "recorder/remote/shm_replica.h"
#include "recorder/system/signals.h"
#include "utils/terminal.h"

#include <unistd.h>

#include <set>

namespace tracer::recorder::remote {
namespace {

class RemoteHost : public Host, ShmReplica {
public:
  explicit RemoteHost(Deployment& deployment) : deployment_(deployment) { update(); }

  HostFacts facts() override { return board_.host_facts(); }
  SharedMemory& memory() override { return *this; }

  uint64_t now() override { return latest_.time; }

  ClockReading read_clocks(abi::Clock kind) override {
    if (std::exchange(clock_, kind) != kind) update();
    return latest_.clocks;
  }

  std::string failure() const override { return failure_; }

  std::vector<Mapping> read_mappings(uint32_t pid) override {
    std::vector<MappedCode> code;
    while_linked([&] { code = board_.ask<std::vector<MappedCode>>(FrameKind::mappings, pid); });
    std::vector<Mapping> mappings;
    for (auto& [mapping, file] : code) {
      // Readers look for source lines where the trace says that a module was.
      if (std::string original = board_.original_of(mapping.path); !original.empty())
        mapping.path = std::move(original);
      if (mapping.is_executable) files_[{mapping.device, mapping.inode}] = std::move(file);
      mappings.push_back(std::move(mapping));
    }
    return mappings;
  }

  std::string path_to_open(uint32_t /*pid*/, const Mapping& mapping) override {
    const FileFacts& file = files_[{mapping.device, mapping.inode}];
    std::string path = board_.original_of(file.path);
    if (!path.empty()) return path;
    while_linked([&] {
      try {
        path = deployment_.files.copy_of(mapping.path, file);
      } catch (const LinkLost&) {
        throw;
      } catch (const Error& error) {
        warn("{} will have no names or exits: {}", mapping.path, error.what());
      }
    });
    return path;
  }

  bool thread_exists(uint32_t /*pid*/, uint32_t tid) override { return !exited_threads_.contains(tid); }

  std::optional<std::string> read_thread_name(uint32_t /*pid*/, uint32_t tid) override {
    auto name = thread_names_.extract(tid);
    return name ? std::optional(std::move(name.mapped())) : std::nullopt;
  }

  uint64_t time_seen_alive(uint32_t pid, uint32_t tid) override {
    return zombies_.contains(pid) || exited_threads_.contains(tid) ? 0 : latest_.exit_check.time;
  }

  // For the target.
  const Update& latest() const { return latest_; }
  DeskStreams& desk_streams() { return streams_; }
  int take_stop_signal() { return std::exchange(stop_signal_, 0); }
  std::vector<abi::Signalled> take_signalled() { return std::exchange(signalled_, {}); }
  std::vector<ContextSwitch> take_switches() { return std::exchange(switches_, {}); }

  void set_started(bool follows_terminal) {
    has_started_ = true;
    follows_terminal_ = follows_terminal;
  }

  void while_linked(const std::function<void()>& action) {
    try {
      try {
        if (failure_.empty()) action();
      } catch (const LinkLost&) {
        throw;
      } catch (const Error& error) {
        board_.disconnect(error.what());
      }
    } catch (const LinkLost& lost) {
      if (!has_started_) throw;
      failure_ = lost.what();
    }
  }

  void update(std::chrono::milliseconds wait = {}) {
    UpdateRequest request;
    take_changes(request);
    request.clock = clock_;
    request.window = streams_.window();
    request.wait_ms = static_cast<uint32_t>(wait.count());
    while_linked([&] { take(board_.ask<Update>(FrameKind::update, request)); });
  }

private:
  int id() const override { return board_.session_id(); }
  bool is_in_use() const override { return latest_.is_in_use; }

  void add_slots() override {
    board_.ask(FrameKind::add_slots);
    ShmReplica::add_slots();
  }

  void release(uint32_t number) override {
    thread_names_.erase(session().owners[number]);
    ShmReplica::release(number);
  }

  void sleep(uint32_t /*seen*/, std::chrono::milliseconds limit) override { update(limit); }

  void take(Update update) {
    apply(update);
    const ExitCheck& check = update.exit_check;
    exited_threads_ = {check.exited_threads.begin(), check.exited_threads.end()};
    zombies_ = {check.zombies.begin(), check.zombies.end()};
    signalled_.insert(signalled_.end(), update.signalled.begin(), update.signalled.end());
    for (SlotChange& change : update.slots)
      if (!change.thread_name.empty()) thread_names_[change.owner] = std::move(change.thread_name);
    switches_.insert(switches_.end(), update.switches.begin(), update.switches.end());
    if (follows_terminal_) streams_.follow(update.modes);
    if (update.stop_signal) stop_signal_ = update.stop_signal;
    latest_ = std::move(update);
  }

  Deployment& deployment_;
  Board& board_ = deployment_.board;
  DeskStreams streams_;
  abi::Clock clock_ = abi::Clock::monotonic;
  bool has_started_ = false;
  bool follows_terminal_ = false;
  std::string failure_;

  Update latest_;
  int stop_signal_ = 0;
  std::set<uint32_t> exited_threads_;
  std::set<uint32_t> zombies_;
  std::vector<abi::Signalled> signalled_;
  std::map<uint32_t, std::string> thread_names_;
  std::vector<ContextSwitch> switches_;
  std::map<std::pair<std::string, uint64_t>, FileFacts> files_; ///< By device and inode.
};

class RemoteTarget : public Target {
public:
  RemoteTarget(RemoteHost& host, const Program& program, Debugger* debugger)
      : host_(host), deployment_(*program.remote), runtime_(board_.runtime_path(program.machine)),
        debugger_(debugger) {}

  uint32_t prepare(const Program& program) override {
    Launch launch{deployment_.path, program.words, {}, runtime_, program.needs_asan, {}};
    host_.desk_streams().describe(launch);
    launch.under_gdbserver = debugger_ != nullptr;
    for (const std::string& variable : board_.options().variables) launch.variables.push_back(variable);
    return board_.ask<uint32_t>(FrameKind::prepare, launch);
  }

  void start() override {
    host_.update();
    connect_streams();
    board_.ask(FrameKind::start);
    host_.set_started(/*follows_terminal=*/!debugger_);
  }

  std::optional<ExitStatus> try_reap() override {
    if (!host_.latest().has_ended) return std::nullopt;
    return debugger_ ? debugger_->try_reap() : host_.latest().status;
  }

  void pass_signal(const Signal& signal) override {
    if (debugger_ && signal.number == SIGCONT) return debugger_->pass_signal(signal);
    const bool gdb_has_it = debugger_ && signal.went_to_group;
    if (!gdb_has_it) board_.tell(FrameKind::signal, signal);
  }

  std::optional<Stop> take_stop() override {
    if (debugger_) return debugger_->take_stop();
    const int signal = host_.take_stop_signal();
    if (!signal) return std::nullopt;
    host_.desk_streams().restore();
    return Stop{signal, 0};
  }

  bool has_descendants() override { return host_.latest().has_descendants; }
  std::vector<abi::Signalled> collect_signalled() override { return host_.take_signalled(); }

  void finish() override {
    host_.while_linked([&] { board_.ask(FrameKind::finish); });
    while (!board_.streams().drain_sinks() && !was_asked_to_stop()) continue;
    board_.log_out();
  }

  void watch_schedule() override { board_.ask(FrameKind::watch_schedule); }
  std::vector<ContextSwitch> collect_switches() override { return host_.take_switches(); }
  uint64_t lost_switches() override { return host_.latest().lost_switches; }

private:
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

  RemoteHost& host_;
  Deployment& deployment_;
  Board& board_ = deployment_.board;
  std::string runtime_;
  Debugger* debugger_;
};

} // namespace

std::pair<std::unique_ptr<Host>, std::unique_ptr<Target>> host_and_target(const Program& program,
                                                                          Debugger* debugger) {
  auto host = std::make_unique<RemoteHost>(*program.remote);
  auto target = std::make_unique<RemoteTarget>(*host, program, debugger);
  return {std::move(host), std::move(target)};
}

} // namespace tracer::recorder::remote
