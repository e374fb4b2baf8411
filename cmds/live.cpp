#include "cmds/cli/command.h"
#include "cmds/shared/event_options.h"
#include "cmds/shared/fields.h"
#include "cmds/shared/reading.h"
#include "cmds/shared/record_options.h"
#include "cmds/shared/replaying.h"
#include "recorder/system/signals.h"
#include "utils/pager.h"
#include "views/script/script.h"
#include "views/text/report.h"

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
void add_display_rules(const select::FilterOptions& filters, select::FilterOptions& shown) {
  shown.syntax = filters.syntax;
  for (select::Rule rule : filters.functions) {
    rule.actions.flags &= select::Actions::backtrace;
    if (rule.actions.flags != 0 || !rule.actions.color.empty()) shown.functions.push_back(rule);
  }
}

class Live : public cli::Command {
  void declare(cli::Options& options) override {
    options.value("-d,--data", "PATH", path_, "Keep the trace in this file");
    options.flag("--record", keeps_trace_, "Keep the trace in tracer.data");
    options.flag("--report", starts_with_report_, "Print a report before the calls");
    options.value("-s,--sort", "KEY,...", sort_keys_, "The order of that report, as in `tracer report`");
    declare_record_options(options, record_);
    declare_view_filters(options, reading_.view);
    declare_replay_options(options, style_);
    options.off_flag("--no-args", reading_.view.filters.values, "Don't print arguments and results");
    declare_naming_options(options, reading_.view.naming);
    options.hidden_section();
    options.flag("--only-script", runs_only_script_, "For `script --record`");
  }

  int run(const Display& display) override {
    if (record_.lists_events) return list_events(record_.program, display);
    return recorder::end_like(record_and_replay(display));
  }

  recorder::ExitStatus record_and_replay(Display display) {
    if (runs_only_script_ && record_.script.empty())
      throw cli::UsageError("name a Python script with -S FILE");
    if (sort_keys_ && !starts_with_report_) warn("--sort has no effect without --report");
    const MetricNames names(analysis::Grouping::function, record_.clock != abi::Clock::none);
    const auto sort_keys = cli::parse_option("-s", [&] { return names.sort_keys(sort_keys_); });
    if (keeps_trace_ && path_.empty()) path_ = reading_.path;
    if (record_.keeps_pid) display.pager = false; // By then the shell has the terminal back.
    record_.filters.other_names = reading_.view.naming.demangle;
    record_.filters.call_sites = reading_.view.naming.source_lines;
    record_.keeps_output = true;
    reading_.view.naming.symbol_paths = record_.symbol_paths;
    reading_.view.naming.sysroot = record_.program.sysroot;
    const recorder::Program program = prepare_recording(record_);
    const auto file = path_.empty() ? temporary_trace() : std::make_unique<recorder::TraceFile>(path_);
    path_to_read_back(*file);
    const recorder::Outcome outcome = run_recording(program, record_, *file);
    recorder::unblock_signals();
    reading_.path = path_to_read_back(*file);
    add_display_rules(record_.filters, reading_.view.filters);
    try {
      const auto view = open_trace(reading_);
      if (!record_.script.empty())
        views::run_script(*view, {record_.script, !runs_only_script_, record_.program.words});
      if (runs_only_script_)
        print_warnings(*view);
      else if (starts_with_report_)
        report_and_replay(*view, names, sort_keys, display);
      else
        replay(*view, style_, display);
    } catch (const OutputClosed&) { // Leaving the pager early doesn't change how the program ended.
    }
    return outcome.status;
  }

  void report_and_replay(analysis::TraceView& view, const MetricNames& names,
                         const analysis::SortKeys& sort_keys, const Display& display) const {
    const bool needs_spread =
        std::ranges::any_of(sort_keys, [](const auto* key) { return key && key->needs_percentiles; });
    auto rows = gather_statistics(view, analysis::Grouping::function, needs_spread);
    sort_rows(rows, sort_keys);
    views::ReportStyle table;
    table.metrics = names.fields(std::nullopt);
    Pager pager(display);
    pager.out().write("#\n# tracer report\n#\n");
    print_report(rows, table, pager.out(), pager.color());
    pager.out().write("\n#\n# tracer replay\n#\n");
    views::print_replay(view, style_, pager.out(), pager.color());
    pager.finish();
    print_warnings(view);
  }

  std::string path_;
  bool keeps_trace_ = false;
  bool starts_with_report_ = false;
  bool runs_only_script_ = false;
  std::optional<std::string> sort_keys_;
  RecordingOptions record_;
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
