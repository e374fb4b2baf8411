// `collect`, which fetches the trace of a recording that was left on a board.
#include "cmds/cli/command.h"
#include "cmds/shared/record_options.h"
#include "recorder/remote/kept_recordings.h"
#include "trace/process_end.h"
#include "utils/terminal.h"

namespace tracer::cmds {
namespace {

std::string state_of(const recorder::remote::Collected& collected, bool was_stopped) {
  if (!collected.end && was_stopped) return "is no longer being recorded";
  if (!collected.end) return collected.trace.recorder ? "is still being recorded" : "has lost its recorder";
  if (collected.end->signal) return "was ended by " + trace::describe_signal(collected.end->signal);
  if (collected.end->exit_status == trace::SessionEnd::unknown_status) return "is no longer being recorded";
  return fmt::format("has exited with status {}", collected.end->exit_status);
}

class Collect : public cli::Command {
  void declare(cli::Options& options) override {
    const auto parse = [this](const std::string& text) { pid_ = parse_pid(text); };
    options.positional("PID", parse, false,
                       "As `record --background` has printed it. The default is the newest");
    options.value("-d,--data", "PATH", path_, "Write the trace here instead of to tracer.data");
    options.flag("--stop", stops_, "End the recording first, and let the program run on untraced");
    declare_board_options(options, remote_, "The board that has kept the trace");
  }

  int run(const Display& /*display*/) override {
    if (remote_.host.empty()) throw cli::UsageError("name the board with --remote");
    recorder::TraceFile file(path_);
    recorder::remote::Board board(remote_, "");
    const recorder::remote::Collected collected = recorder::remote::collect(board, pid_, stops_, file);
    note("collected {} to {}: {}, process {}, {}", format_size(collected.bytes), file.path(),
         collected.trace.program, collected.trace.pid, state_of(collected, stops_));
    if (!collected.others.empty())
      note("{} also has the traces of {}", remote_.host, describe_each(collected.others));
    if (!collected.has_calls) warn("the trace has no calls{}", collected.end ? "" : " so far");
    if (collected.has_calls && !collected.has_names)
      note("this desk didn't start it, or has cleared its cache. If names are missing, give the program to "
           "any command with --with-syms");
    note("next: tracer replay{}", path_ == "tracer.data" ? "" : " -d " + shell_quoted({file.path()}));
    return 0;
  }

  uint32_t pid_ = 0;
  bool stops_ = false;
  std::string path_ = "tracer.data";
  recorder::RemoteOptions remote_;
};

} // namespace

cli::CommandInfo collect_command() {
  return {.name = "collect",
          .summary = "Fetch the trace that a board has kept",
          .create = cli::create<Collect>,
          .examples = "tracer collect --remote pi@board\ntracer collect --remote pi@board -d crash.data 812"};
}

} // namespace tracer::cmds
