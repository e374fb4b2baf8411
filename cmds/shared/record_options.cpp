#include "cmds/shared/record_options.h"

#include "arch/value_locator.h"
#include "binary/debuginfod.h"
#include "cmds/cli/command.h"
#include "cmds/shared/event_options.h"
#include "cmds/shared/filter_options.h"
#include "cmds/shared/reading.h"
#include "cmds/shared/record_rules.h"
#include "cmds/shared/scripting.h"
#include "recorder/control/flight_recorder.h"
#include "recorder/remote/remote_program.h"
#include "recorder/remote/remote_recording.h"
#include "recorder/session/repeat.h"
#include "recorder/session/summary.h"
#include "trace/select/selection.h"
#include "utils/checked.h"
#include "utils/signal_names.h"
#include "utils/text.h"
#include "views/common/wait_text.h"

#include <fcntl.h>
#include <sys/personality.h>
#include <sys/resource.h>

#include <chrono>
#include <csignal>

namespace tracer::cmds {
namespace {

/// Our own files must not take a standard stream's number. For the program it stays closed.
void reserve_closed_streams() {
  for (int stream = 0; stream < 3; stream++)
    if (fcntl(stream, F_GETFD) < 0) open_file("/dev/null", O_RDWR).release();
}

void declare_patch_options(cli::Options& options, recorder::RecordOptions& record) {
  const auto add_rules = [&record](bool patches) {
    return [&record, patches](const std::string& text) {
      if (text.empty()) fail("give a pattern, such as `.` for every function");
      for (const std::string_view rule : select::split_rules(text))
        record.patches.rules.push_back({patches, std::string(rule)});
      record.program.is_patched |= patches;
    };
  };
  options.value("-P,--patch", "PATTERN[@LIB]", add_rules(true),
                "Trace functions that have no instrumentation");
  options.value("-U,--unpatch", "PATTERN[@LIB]", add_rules(false), "Leave these out of an earlier -P");
  const auto set_size = [&record](const std::string& text) {
    record.filters.min_size = record.patches.min_size = checked_cast<uint32_t>(parse_count(text), "the size");
  };
  options.value("-Z,--size-filter", "BYTES", set_size, "Leave out functions with less code than this");
}

void declare_debugger_options(cli::Options& options, recorder::DebuggerOptions& debugger) {
  options.flag("--gdb", debugger.is_wanted, "Start the program under gdb, stopped at its first instruction");
  const auto set_command = [&debugger](const std::string& command) { debugger = {true, command}; };
  options.value("--gdb-command", "COMMAND", set_command,
                "The same with this gdb and these options of its own");
}

using recorder::ValueRule;

void declare_value_options(cli::Options& options, recorder::ValueOptions& values) {
  const auto rules_for = [&values](ValueRule::Part part) {
    return [&values, part](const std::string& text) {
      for (ValueRule& rule : recorder::parse_value_rules(part, text)) values.rules.push_back(std::move(rule));
    };
  };
  options.section("Arguments and results");
  options.flag("-a,--auto-args", values.all, "Record the arguments and results of all functions");
  options.value("-A,--argument", "FUNC[@SPECS]", rules_for(ValueRule::Part::arguments),
                "Record these functions' arguments, as in puts@arg1/s");
  options.value("-R,--retval", "FUNC[@SPEC]", rules_for(ValueRule::Part::result),
                "Record these functions' results, as in open@retval/i32");
  options.off_flag("--no-deref", values.follows_pointers,
                   "Don't record what pointers point to, except strings");
}

/// For what can only be checked once all options are known, and the program's machine too.
void check_value_options(const recorder::ValueOptions& values, select::Syntax syntax,
                         binary::Machine machine) {
  cli::check_usage([&] {
    for (const ValueRule& rule : values.rules) {
      select::compile(rule.functions, syntax);
      for (const values::Spec& spec : rule.specs)
        if (!arch::can_place(spec, machine))
          fail("{}: '{}' names a register or a size that {} doesn't have for values", rule.functions.option,
               spec.text, machine_name(machine));
    }
  });
}

abi::Request parse_signal_action(std::string_view text) {
  std::string action = lowercase(trim(text));
  std::erase_if(action, [](char letter) { return letter == '_' || letter == '-'; });
  if (action == "traceon") return abi::Request::on;
  if (action == "traceoff") return abi::Request::off;
  if (action == "snapshot") return abi::Request::snapshot;
  if (action == "finish") return abi::Request::finish;
  fail("'{}' is not an action: write trace_on, trace_off, snapshot or finish", text);
}

void parse_signal_rules(std::string_view text, recorder::ControlOptions& control) {
  for (const std::string_view rule : split(text, ';')) {
    const auto parts = split(rule, '@');
    if (parts.size() != 2) fail("'{}' is not SIGNAL@ACTION, as in SIGUSR1@trace_on", rule);
    const int signal = parse_signal(parts[0]);
    for (const int fatal : {SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGILL, SIGFPE})
      if (signal == fatal)
        fail("a program can't run on after {}: choose another, such as SIGUSR1", signal_name(signal));
    control.signals[signal] = parse_signal_action(parts[1]);
  }
}

uint64_t parse_ring_size(const std::string& text) {
  using recorder::FlightRecorder;
  const uint64_t size = parse_size(text);
  if (size < FlightRecorder::smallest_ring || size > FlightRecorder::largest_ring)
    fail("{} is out of range: a ring holds from {} to {}", text, format_size(FlightRecorder::smallest_ring),
         format_size(FlightRecorder::largest_ring));
  return size;
}

void declare_clock_option(cli::Options& options, recorder::RecordOptions& record) {
  using abi::Clock;
  using abi::SystemClock;
  using Choice = std::pair<Clock, std::optional<SystemClock>>;
  options.choice_for<Choice>(
      "--clock", "CLOCK",
      [&record](const Choice& choice) { std::tie(record.clock, record.system_clock) = choice; },
      {{"auto", {Clock::counter, {}}},
       {"mono|monotonic", {Clock::counter, SystemClock::monotonic}},
       {"mono_raw", {Clock::counter, SystemClock::monotonic_raw}},
       {"boot", {Clock::counter, SystemClock::boot_time}},
       {"kernel", {Clock::monotonic, {}}},
       {"none", {Clock::none, {}}}},
      "Where times come from. With none, only order and counts are recorded");
}

void declare_control_options(cli::Options& options, recorder::RecordOptions& record) {
  recorder::ControlOptions& control = record.control;
  options.section("Long runs");
  options.value(
      "--ring", "SIZE", [&](const std::string& text) { control.ring_size = parse_ring_size(text); },
      "Keep each thread's last SIZE of events in memory, and write only snapshots");
  options.number("--max-snapshots", "N", control.max_snapshots,
                 "Take at most N snapshots before the last (100)");
  options.flag("--drop", control.drops, "Never wait for the recorder: drop calls, and count them");
  options.flag("--cull", control.cull, "Stop tracing functions that prove very frequent and very short");
  options.value(
      "--signal", "SIG@ACTION", [&](const std::string& text) { parse_signal_rules(text, control); },
      "Let a signal switch tracing, as in SIGUSR1@trace_on");
  const auto set_delay = [&](const std::string& text) {
    control.delay = parse_run_time(text);
    if (control.delay) record.filters.starts_on = false;
  };
  options.value("--delay", "TIME", set_delay, "Start with tracing off, and switch it on after this long");
  options.value(
      "--duration", "TIME",
      [&](const std::string& text) { control.duration = not_zero(parse_run_time(text)); },
      "End the recording after this long, and let the program run on");
  options.value(
      "--max-size", "SIZE", [&](const std::string& text) { control.max_size = not_zero(parse_size(text)); },
      "The same once the trace is this large");
  declare_clock_option(options, record);
}

void check_control_options(const recorder::RecordOptions& record) {
  using select::Actions;
  const auto has_trigger = [&](unsigned flags) {
    return std::ranges::any_of(record.filters.functions,
                               [&](const select::Rule& rule) { return rule.actions.has(flags); });
  };
  const auto has_snapshot_signal = std::ranges::any_of(
      record.control.signals, [](const auto& entry) { return entry.second == abi::Request::snapshot; });
  if (!record.control.ring_size && (has_trigger(Actions::snapshot) || has_snapshot_signal))
    throw cli::UsageError("a snapshot needs a flight recorder: add --ring SIZE, as in --ring 16M");
  if (record.control.ring_size && record.control.max_size && record.program.remote.host.empty())
    throw cli::UsageError("--max-size can't cut a snapshot short. With --ring, use --max-snapshots");
  const bool needs_times = record.control.cull || record.filters.min_duration ||
                           record.filters.finds_late_calls() ||
                           has_trigger(Actions::sets_time | Actions::snapshot | Actions::trace_on |
                                       Actions::trace_off | Actions::finish);
  if (record.clock == abi::Clock::none && needs_times)
    throw cli::UsageError(
        "--cull, -t and the triggers that act at a time need a clock: leave out --clock none");
}

void check_attach_options(const RecordingOptions& record) {
  if (!record.program.words.empty())
    throw cli::UsageError(
        fmt::format("-p names a running process, so leave out '{}'", record.program.words.front()));
  const std::pair<bool, std::string_view> for_new_programs[] = {
      {record.keeps_pid, "--keep-pid"}, {record.debugger.is_wanted, "--gdb"},
      {record.runs > 1, "--repeat"},    {!record.randomizes_addresses, "--no-randomize-addr"},
      {record.prints_times, "--time"},  {!record.program.remote.variables.empty(), "--remote-env"}};
  for (const auto& [is_given, option] : for_new_programs)
    if (is_given)
      throw cli::UsageError(
          fmt::format("{} is for a program that tracer starts, and can't go with -p", option));
  if (!record.control.signals.empty())
    throw cli::UsageError("--signal can't go with -p. Use `tracer on`, `off` and `snapshot`");
}

void print_times(std::chrono::duration<double> elapsed) {
  rusage used = {};
  getrusage(RUSAGE_CHILDREN, &used);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  note("elapsed time: {:.6f} sec, system time: {:.6f} sec, user time: {:.6f} sec", elapsed.count(),
       seconds(used.ru_stime), seconds(used.ru_utime));
}

} // namespace

uint64_t parse_run_time(const std::string& text) {
  const bool is_bare = !text.empty() && isdigit(static_cast<unsigned char>(text.back()));
  const uint64_t time = parse_duration(text); // So that an error quotes what was typed.
  return is_bare ? parse_duration(text + "s") : time;
}

uint32_t parse_pid(const std::string& text) {
  return static_cast<uint32_t>(std::min<uint64_t>(parse_count(text), UINT32_MAX));
}

uint64_t not_zero(uint64_t limit) {
  if (limit == 0) fail("a limit of zero would record nothing");
  return limit;
}

void declare_record_options(cli::Options& options, RecordingOptions& record) {
  options.program(record.program.words);
  const auto set_pid = [&record](const std::string& text) {
    record.program.pid = checked_cast<uint32_t>(parse_count(text), "the process id");
    if (record.program.pid == 0) fail("0 is no process's id. `pidof NAME` gives a program's");
  };
  options.value("-p,--pid", "PID", set_pid, "Attach to this running process, in place of starting a program");
  options.program_unless("--pid");
  options.flag("--keep-pid", record.keeps_pid, "Let the program have this process, and record from another");
  options.off_flag("--no-randomize-addr", record.randomizes_addresses,
                   "Give the program the same addresses in each run");
  options.flag("--time", record.prints_times, "Say how much time the program took");
  const auto set_runs = [&record](const std::string& text) {
    const uint64_t runs = parse_count(text);
    if (runs < 1 || runs > recorder::most_runs) fail("give from 1 to {} runs", recorder::most_runs);
    record.runs = static_cast<uint32_t>(runs);
  };
  options.value("--repeat", "N", set_runs, "Run the program N times, into one trace");
  declare_script_option(options, record.script);
  options.flag("--nop", record.records_nothing,
               "Load the runtime, but record nothing: for comparisons of speed");
  options.flag("--force", record.program.force, "Run the program even if it shows no instrumentation");
  declare_symbol_options(options, record.symbol_paths, record.program.sysroot);
  declare_debugger_options(options, record.debugger);
  options.flag("-l,--nest-libcall", record.nested_library_calls,
               "Also record the library calls that libraries make");
  options.off_flag("--no-locks", record.values.locks, "Don't record who holds a lock, or who ends a wait");
  declare_value_options(options, record.values);
  declare_patch_options(options, record);
  declare_event_options(options, record, record.lists_events);
  declare_remote_options(options, record.program.remote);
  declare_filter_options(options, record.filters);
  const auto set_max_stack = [&record](const std::string& text) {
    constexpr uint32_t most_in_uftrace = 65535; // Which is how its users ask for no limit.
    const uint32_t depth = select::parse_depth(text);
    record.max_stack = depth < most_in_uftrace ? depth : UINT32_MAX;
  };
  options.value("--max-stack", "DEPTH", set_max_stack, "The same as -D");
  declare_call_kind_options(options, record.filters);
  declare_control_options(options, record);
}

recorder::Program prepare_recording(RecordingOptions& record) {
  reserve_closed_streams();
  record.filters.depth = std::min(record.filters.depth, record.max_stack);
  cli::check_usage([&] {
    hide_unpatched(record);
    take_values_from_triggers(record);
  });
  check_patterns(record.filters);
  if (record.program.pid) check_attach_options(record);
  record.control.drops |= record.program.pid != 0;
  record.program.has_symbol_paths = !record.symbol_paths.empty();
  check_control_options(record);
  for (select::Rule& rule : record.filters.functions)
    if (rule.late && rule.actions.flags == 0 && record.control.ring_size)
      rule.actions.flags = select::Actions::snapshot;
  if (record.records_nothing) {
    record.filters.starts_on = false;
    record.filters.functions.clear();
    record.control.signals.clear();
    record.events = {};
  }
  cli::check_usage([&] { check_patch_options(record.patches, record.filters.syntax); });
  binary::check_search(record.symbol_search());
  if (record.keeps_pid && (record.debugger.is_wanted || !record.program.remote.host.empty()))
    fail("--keep-pid can't go with --gdb or --remote, which start the program elsewhere");
  if (record.runs > 1 && (record.keeps_pid || record.debugger.is_wanted || record.control.max_size))
    throw cli::UsageError("--repeat can't go with --keep-pid, --gdb or --max-size, which are for one run");
  check_remote_options(record.program.remote);
  if (!record.program.remote.host.empty() && (record.prints_times || !record.randomizes_addresses))
    fail("--time and --no-randomize-addr don't reach a board. There, start the program with `time` or "
         "`setarch -R`");
  if (record.prints_times && (record.keeps_pid || record.debugger.is_wanted))
    fail("--time can't go with --keep-pid or --gdb, where the program isn't tracer's child");
  // Only a later exec is affected.
  if (!record.randomizes_addresses && personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE) < 0)
    fail("--no-randomize-addr: the kernel refuses: {}. In a container, its seccomp profile must allow that",
         errno_text(errno));
  recorder::Program program = record.program.remote.host.empty()
                                  ? recorder::examine_program(record.program)
                                  : recorder::remote::deploy_program(record.program);
  if (program.is_static && record.debugger.is_wanted && program.emulator.empty())
    fail("{} is statically linked, so it can't go with --gdb. Start it, and attach with -p", program.path);
  check_value_options(record.values, record.filters.syntax, program.machine);
  if (record.clock == abi::Clock::none) record.values.locks = false;
  check_event_options(record, program);
  follow_link_to_program(record, program.path);
  if (binary::has_debuginfod() && program.is_elf) download_debug_files(record, program);
  return program;
}

/// The trace has the threads' calls, unless it went down a pipe.
static void print_deadlocks(const RecordingOptions& record, const recorder::TraceFile& file) {
  const std::string path = fmt::format("/proc/self/fd/{}", file.fd());
  if (!is_regular_file(path)) return;
  analysis::ViewOptions options;
  options.naming.symbol_paths = record.symbol_paths;
  options.naming.sysroot = record.program.sysroot;
  try {
    analysis::TraceView view(trace::open_source(path), options);
    for (const std::string& text : views::describe_deadlocks(view)) print_message(text);
  } catch (const Error& error) { // The program's exit status matters more.
    warn("threads were blocked at the end, but the trace can't be read back: {}", error.what());
  }
}

recorder::Outcome run_recording(const recorder::Program& program, const RecordingOptions& record,
                                recorder::TraceFile& file) {
  recorder::announce_emulator(program);
  const auto start = std::chrono::steady_clock::now();
  recorder::Outcome outcome =
      recorder::record_runs(program.remote ? recorder::remote::record_on_board : recorder::record, program,
                            record, file, record.runs);
  if (record.prints_times) print_times(std::chrono::steady_clock::now() - start);
  recorder::print_problems(program, outcome);
  if (outcome.has_blocked_threads && file.failure().empty()) print_deadlocks(record, file);
  if (file.failure().empty() && outcome.failure.empty())
    recorder::explain_empty_trace(program, record, outcome);
  if (file.has_earlier_trace()) note("nothing was recorded, so {} is still the earlier trace", file.path());
  if (!file.failure().empty())
    fail("the trace is incomplete: {}\nThe program's own exit status was {}", file.failure(),
         outcome.status.number());
  if (!outcome.failure.empty())
    fail("{}\nWhat had arrived is a readable trace: {} in {}", outcome.failure, format_size(outcome.bytes),
         file.path());
  return outcome;
}

std::string path_to_read_back(const recorder::TraceFile& file) {
  std::string open_path = fmt::format("/proc/self/fd/{}", file.fd());
  if (!is_regular_file(open_path)) fail("-d: a trace can't be read back from {}. Name a file", file.path());
  return file.is_in_place() ? file.path() : open_path;
}

void declare_board_options(cli::Options& options, recorder::RemoteOptions& remote, std::string_view purpose) {
  const auto set_host = [&remote](const std::string& host) {
    if (host.empty() || host.starts_with('-'))
      fail("'{}' is no host. Give it as ssh takes it, such as pi@board", host);
    remote.host = host;
  };
  options.section("Boards");
  options.value("--remote", "[USER@]HOST", set_host, purpose);
  options.value("--ssh", "COMMAND", remote.ssh, "Log in with this command instead of ssh");
  options.value("--remote-dir", "DIR", remote.folder,
                "Keep the copies, and traces, in this folder of the board");
}

void declare_remote_options(cli::Options& options, recorder::RemoteOptions& remote) {
  const auto add_variable = [&remote](const std::string& variable) {
    if (variable.starts_with('=') || variable.find('=') == std::string::npos)
      fail("'{}' is not NAME=VALUE", variable);
    remote.variables.push_back(variable);
  };
  declare_board_options(options, remote,
                        "Run on this board, over ssh. A PROGRAM like :PATH is there already");
  options.value("--remote-env", "NAME=VALUE", add_variable, "Set a variable for the program on the board");
}

void check_remote_options(const recorder::RemoteOptions& remote) {
  if (remote.host.empty() && !(remote.ssh.empty() && remote.folder.empty() && remote.variables.empty()))
    fail("--ssh, --remote-dir and --remote-env need a board. Name it with --remote");
}

} // namespace tracer::cmds
