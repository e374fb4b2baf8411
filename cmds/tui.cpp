#include "cmds/cli/command.h"
#include "cmds/shared/fields.h"
#include "cmds/shared/reading.h"
#include "views/tui/browser.h"

#include <unistd.h>

namespace tracer::cmds {
namespace {

class Tui : public cli::Command {
  void declare(cli::Options& options) override {
    options.flag("--report", browser_.starts_in_report, "Start with the report, not the call graph");
    options.value("-f,--output-fields", "FIELD,...", fields_, "The report's columns, as in `tracer report`");
    options.value("-s,--sort", "KEY,...", sort_keys_, "The report's order, as in `tracer report`");
    declare_reading_options(options, reading_);
  }

  int run(const Display& display) override {
    const auto view = open_trace_quietly(reading_);
    const MetricNames names(analysis::Grouping::function, view->catalog().has_times(), "",
                            view->catalog().is_async);
    browser_.columns = cli::parse_option("-f", [&] { return names.fields(fields_); });
    browser_.sort_keys = cli::parse_option("-s", [&] { return names.sort_keys(sort_keys_); });
    browser_.color = use_color(display.color, STDOUT_FILENO);
    for (const std::string& warning : views::tui::browse(*view, browser_)) warn("{}", warning);
    return 0;
  }

  ReadingOptions reading_;
  std::optional<std::string> fields_;
  std::optional<std::string> sort_keys_;
  views::tui::BrowserOptions browser_;
};

} // namespace

cli::CommandInfo tui_command() {
  return {.name = "tui",
          .summary = "Browse a trace in the terminal",
          .create = cli::create<Tui>,
          .examples = "tracer tui\ntracer tui --report -s self\ntracer tui -d server.data -r 2s~3s"};
}

} // namespace tracer::cmds
