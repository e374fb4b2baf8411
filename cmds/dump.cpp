#include "cmds/cli/command.h"
#include "cmds/shared/reading.h"
#include "utils/pager.h"
#include "utils/text.h"
#include "views/exports/exports.h"

#include <unistd.h>

#include <map>

namespace tracer::cmds {
namespace {

class Dump : public cli::Command {
  using Writer = std::function<void(analysis::TraceView&, Output&)>;

  void declare(cli::Options& options) override {
    options.value("-o,--output", "FILE", output_, "Write to FILE, not to standard output");
    options.duration("--sample-time", sample_time_, "What --flame-graph counts in (default: 1ns)");
    declare_export_options(options, reading_.view);
    options.section("Formats");
    const auto format = [&](std::string_view name, const Writer& writer, std::string_view help) {
      const auto choose = [this, name, writer] {
        if (!format_.empty() && format_ != name)
          fail("it can't be combined with {}; choose one format", format_);
        format_ = name;
        writer_ = writer;
      };
      options.flag(name, choose, help);
      formats_.emplace(name.substr(2), choose);
    };
    formats_.emplace("normal", [] {});
    const auto write_folded = [this](auto& view, Output& out) {
      views::write_folded_stacks(view, out, sample_time_);
    };
    format("--chrome", views::write_chrome, "A timeline in JSON, for Perfetto or chrome://tracing");
    format("--perfetto", views::write_perfetto, "A timeline in Perfetto's own, smaller format");
    format("--speedscope", views::write_speedscope, "A timeline for speedscope");
    format("--svg", views::write_flame_graph_svg, "A flame graph, as a picture");
    format("--flame-graph", write_folded, "Folded stacks, for flamegraph.pl or inferno");
    format("--callgrind", views::write_callgrind, "A profile for KCachegrind or callgrind_annotate");
    format("--graphviz", views::write_graphviz, "Who calls whom, for dot");
    format("--mermaid", views::write_mermaid, "Who calls whom, as a Mermaid flowchart");
    format("--json", views::write_json_lines, "JSON Lines, with one object for each call");
    options.value(
        "--format", "NAME", [this](const std::string& name) { choose_format(name); }, "The same as --NAME");
    declare_reading_options(options, reading_);
  }

  void choose_format(const std::string& name) {
    if (const auto found = formats_.find(name); found != formats_.end()) return found->second();
    std::vector<std::string> known;
    known.reserve(formats_.size());
    for (const auto& format : formats_) known.emplace_back(format.first);
    fail("'{}' is not one of {}", name, list_alternatives(known));
  }

  int run(const Display& display) override {
    check_options();
    const auto view = open_trace(reading_);
    if (sample_time_ != 1) view->require_times("--sample-time");
    for (const std::string_view timed : {"--chrome", "--perfetto", "--speedscope", "--callgrind"})
      if (format_ == timed) view->require_times(format_);
    if (output_ == "-") {
      Pager pager(display);
      writer_(*view, pager.out());
      pager.finish();
    } else {
      write_export(output_, [&](Output& out) { writer_(*view, out); });
    }
    print_warnings(*view);
    return 0;
  }

  void check_options() const {
    if (sample_time_ == 0) throw cli::UsageError("--sample-time can't be zero; try 1us");
    if (sample_time_ != 1 && format_ != "--flame-graph")
      throw cli::UsageError("--sample-time works only with --flame-graph");
    if (output_ == "-" && format_ == "--perfetto" && isatty(STDOUT_FILENO))
      throw cli::UsageError("--perfetto is a binary format; write it to a file, as with `-o trace.pftrace`");
    refuse_to_overwrite(reading_.path, output_);
  }

  ReadingOptions reading_;
  std::map<std::string_view, std::function<void()>> formats_; ///< What chooses each.
  std::string output_ = "-";
  std::string_view format_; ///< Its option. Empty for raw events.
  Writer writer_ = views::write_raw_events;
  uint64_t sample_time_ = 1;
};

} // namespace

cli::CommandInfo dump_command() {
  return {.name = "dump",
          .summary = "Print the raw events, or export the trace for another tool",
          .create = cli::create<Dump>,
          .examples = "tracer dump --svg -o flames.svg\ntracer dump --perfetto -t 10us -o trace.pftrace\n"
                      "tracer dump --graphviz -D 4 | dot -Tsvg >calls.svg\ntracer dump --json -F parse"};
}

} // namespace tracer::cmds
