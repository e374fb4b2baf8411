#include "cmds/cli/command.h"
#include "cmds/shared/reading.h"
#include "cmds/shared/record_options.h"
#include "cmds/shared/replaying.h"
#include "recorder/system/signals.h"
#include "utils/output.h"

#include <fcntl.h>
#include <unistd.h>

namespace tracer::cmds {
namespace {

std::unique_ptr<recorder::TraceFile> temporary_trace() {
  const std::string folder = temporary_folder();
  Fd fd = try_open_temporary_file();
  if (!fd)
    fail("a temporary trace can't be written in {}: {}. Set TMPDIR, or pass -d", folder, errno_text(errno));
  return std::make_unique<recorder::TraceFile>(std::move(fd), "the temporary trace in " + folder);
}

/// The recorder has applied the filters, but colours and backtraces are a matter of display.
select::FilterOptions display_rules(const select::FilterOptions& filters) {
  select::FilterOptions shown;
  shown.syntax = filters.syntax;
  for (select::Rule rule : filters.functions) {
    rule.actions.flags &= select::Actions::backtrace;
    if (rule.actions.flags != 0 || !rule.actions.color.empty()) shown.functions.push_back(rule);
  }
  return shown;
}

class Live : public cli::Command {
  void declare(cli::Options& options) override {
    options.value("-d,--data", "PATH", path_, "Keep the trace in this file");
    declare_record_options(options, record_);
    declare_view_filters(options, reading_.view);
    declare_replay_options(options, style_);
    declare_naming_options(options, reading_.view.naming);
  }

  int run(const Display& display) override { return recorder::end_like(record_and_replay(display)); }

  recorder::ExitStatus record_and_replay(const Display& display) {
    record_.keeps_output = true;
    reading_.view.naming.symbol_paths = record_.symbol_paths;
    reading_.view.naming.sysroot = record_.program.sysroot;
    const recorder::Program program = prepare_recording(record_);
    const auto file = path_.empty() ? temporary_trace() : std::make_unique<recorder::TraceFile>(path_);
    const std::string open_path = fmt::format("/proc/self/fd/{}", file->fd());
    if (!is_regular_file(open_path)) fail("-d: a trace can't be read back from {}. Name a file", path_);
    const recorder::Outcome outcome = run_recording(program, record_, *file);
    recorder::unblock_signals();
    reading_.path = file->is_in_place() ? file->path() : open_path;
    reading_.view.filters = display_rules(record_.filters);
    try {
      replay(*open_trace(reading_), style_, display);
    } catch (const OutputClosed&) { // Leaving the pager early doesn't change how the program ended.
    }
    return outcome.status;
  }

  std::string path_;
  recorder::RecordOptions record_;
  ReadingOptions reading_;
  views::ReplayStyle style_;
};

} // namespace

cli::CommandInfo live_command() {
  return {.name = "live",
          .summary = "Run a program, and then print its calls",
          .create = cli::create<Live>,
          .examples = "tracer ./prog\ntracer -F parse -D 3 ./prog input.txt",
          .statuses = cli::launcher_statuses};
}

} // namespace tracer::cmds
