#include "views/text/info.h"
#include "cmds/cli/command.h"
#include "cmds/shared/filter_options.h"
#include "cmds/shared/reading.h"
#include "utils/file.h"
#include "utils/pager.h"

namespace tracer::cmds {
namespace {

class Info : public cli::Command {
  void declare(cli::Options& options) override {
    declare_trace_path(options, reading_.path);
    options.extra_words(reading_.program);
    const auto list_tasks = [this] { print_ = views::print_tasks; };
    const auto list_symbols = [this] { print_ = views::print_symbols; };
    options.flag("--task", list_tasks, "List the threads instead");
    options.flag("--symbols", list_symbols, "List the symbols instead, and say which were called");
    declare_call_kind_options(options, reading_.view.filters);
    declare_naming_options(options, reading_.view.naming);
    declare_symbol_options(options, reading_.view.naming.symbol_paths, reading_.view.naming.sysroot);
  }

  int run(const Display& display) override {
    // One of uftrace's folders has its modules' symbols.
    if (print_ == views::print_symbols && is_regular_file(reading_.path + "/info"))
      reading_.view.naming.symbol_paths.push_back(reading_.path);
    const auto view = open_trace(reading_);
    view->check_for_damage();
    Pager pager(display);
    print_(*view, pager.out());
    pager.finish();
    print_warnings(*view);
    return 0;
  }

  ReadingOptions reading_;
  void (*print_)(const analysis::TraceView&, Output&) = views::print_info;
};

} // namespace

cli::CommandInfo info_command() {
  return {.name = "info",
          .summary = "Say what was recorded, where, and what was left out",
          .create = cli::create<Info>,
          .examples = "tracer info\ntracer info --task"};
}

} // namespace tracer::cmds
