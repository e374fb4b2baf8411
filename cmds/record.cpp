#include "cmds/cli/command.h"
#include "cmds/shared/event_options.h"
#include "cmds/shared/reading.h"
#include "cmds/shared/record_options.h"
#include "recorder/remote/remote_recording.h"
#include "recorder/remote/ssh.h"
#include "recorder/session/summary.h"
#include "recorder/system/signals.h"
#include "utils/file.h"
#include "utils/terminal.h"

#include "views/script/script.h"
#include <unistd.h>

namespace tracer::cmds {
namespace {

class Record : public cli::Command {
  void declare(cli::Options& options) override {
    options.value("-d,--data", "PATH", path_, "Write the trace here instead of to tracer.data");
    declare_demangle_option(options, record_.filters.other_names,
                            "Let the filters match names in this style too");
    options.flag("--srcline", record_.filters.call_sites, "Record where each call is made from");
    declare_record_options(options, record_);
    declare_split_options(options);
    options.section("Boards");
    options.flag("--background", record_.is_background, "Leave it recording on the board, and print its PID");
  }

  void declare_split_options(cli::Options& options) {
    options.section("Splitting the trace");
    options.value(
        "--split-size", "SIZE", [this](const std::string& text) { split_.size = not_zero(parse_size(text)); },
        "Go on in a new trace when one is this large");
    options.value(
        "--split-time", "TIME",
        [this](const std::string& text) { split_.time = not_zero(parse_run_time(text)); },
        "Go on in a new trace after each TIME");
    options.value(
        "--keep-last", "N", [this](const std::string& text) { kept_parts_ = not_zero(parse_count(text)); },
        "Delete all but the last N of those traces");
  }

  bool splits() const { return split_.size || split_.time; }

  void check_split_options() const {
    if (kept_parts_ && !splits()) throw cli::UsageError("--keep-last needs --split-size or --split-time");
    if (splits() && record_.runs > 1)
      throw cli::UsageError("--repeat puts its runs in one trace, so that can't be split");
    if (splits() && !record_.script.empty())
      throw cli::UsageError("-S needs the whole recording. Run `tracer script` on each part instead");
    if (split_.time && record_.clock == abi::Clock::none)
      throw cli::UsageError("--split-time needs a clock: leave out --clock none, or use --split-size");
  }

  int run(const Display& display) override {
    if (record_.lists_events) return list_events(record_.program, display);
    return record_.is_background ? start_in_background() : recorder::end_like(record());
  }

  void check_background_options() const {
    if (record_.program.remote.host.empty())
      throw cli::UsageError(
          "--background is for a board: name it with --remote. Here, end the command with &");
    if (path_ || splits())
      throw cli::UsageError(
          "--background keeps one trace on the board. Give -d to `tracer collect`, and leave out --split-*");
    if (record_.debugger.is_wanted || record_.runs > 1 || record_.control.cull)
      throw cli::UsageError(
          "--background can't go with --gdb, --repeat or --cull, which need the desk all the time");
  }

  int start_in_background() {
    check_split_options();
    check_background_options();
    record_.control.drops = true;
    const recorder::Program program = prepare_recording(record_);
    const recorder::remote::Started started = recorder::remote::start_in_background(program, record_);
    recorder::print_problems(program, started.findings);
    if (started.status && program.pid)
      note("the recording of process {} has ended already", program.pid);
    else if (started.status)
      note("{} has ended already, with status {}", program.path, started.status->number());
    else if (!started.has_sites)
      warn("{} has loaded nothing to trace so far, and what it starts from now on isn't traced",
           program.path);
    write_all(STDOUT_FILENO, fmt::format("{}\n", started.pid), "standard output");
    note("next: tracer collect {}", recorder::remote::options_to_reach(record_.program.remote));
    return 0;
  }

  recorder::ExitStatus record() {
    check_split_options();
    const recorder::Program program = prepare_recording(record_);
    recorder::TraceFile file(path_.value_or("tracer.data"));
    if (splits()) file.split(split_, kept_parts_.value_or(UINT64_MAX));
    record_.keeps_output = !record_.script.empty();
    if (record_.keeps_output) path_to_read_back(file);
    const recorder::Outcome outcome = run_recording(program, record_, file);
    if (const std::string parts = file.describe_parts(); !parts.empty()) note("{}", parts);
    if (!file.has_earlier_trace()) recorder::print_totals(outcome, file.path());
    if (!record_.script.empty()) run_script_on(file);
    return outcome.status;
  }

  void run_script_on(const recorder::TraceFile& file) const {
    recorder::unblock_signals();
    ReadingOptions reading;
    reading.path = path_to_read_back(file);
    reading.view.filters.syntax = record_.filters.syntax;
    reading.view.naming.demangle = record_.filters.other_names;
    reading.view.naming.symbol_paths = record_.symbol_paths;
    reading.view.naming.sysroot = record_.program.sysroot;
    views::run_script(*open_trace_quietly(reading), {record_.script, true, record_.program.words});
  }

  std::optional<std::string> path_;
  RecordingOptions record_;
  trace::SplitLimits split_;
  std::optional<uint64_t> kept_parts_;
};

} // namespace

cli::CommandInfo record_command() {
  return {.name = "record",
          .summary = "Record the calls of a program, or of a running process",
          .create = cli::create<Record>,
          .examples = "tracer record ./prog --its-option\ntracer record -d slow.data -t 1ms ./prog\n"
                      "tracer record ./start.sh\ntracer record -p 1234 -P . --duration 5",
          .statuses = cli::launcher_statuses};
}

} // namespace tracer::cmds
