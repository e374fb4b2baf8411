#include "analysis/slowest.h"
#include "cmds/cli/command.h"
#include "cmds/shared/reading.h"
#include "cmds/shared/replaying.h"
#include "utils/pager.h"

namespace tracer::cmds {
namespace {

class Replay : public cli::Command {
  void declare(cli::Options& options) override {
    options.positional("FUNC", function_, false, "The function for --slowest");
    options.number("--slowest", "N", slowest_, "Show the N slowest calls of FUNC, with callers and callees");
    declare_replay_options(options, style_);
    declare_reading_options(options, reading_);
  }

  int run(const Display& display) override {
    if (slowest_ > 0 && function_.empty())
      throw cli::UsageError("--slowest needs a function, as in `tracer replay --slowest 3 parse`");
    if (slowest_ == 0 && !function_.empty()) reading_.program.insert(reading_.program.begin(), function_);
    const auto is_of_futures = [](views::ReplayField field) { return field >= views::ReplayField::busy; };
    if (!reading_.view.follows_futures && style_.tree.fields &&
        std::ranges::any_of(*style_.tree.fields, is_of_futures))
      throw cli::UsageError("-f: busy and polls are about futures, so they need --async");
    const auto view = open_trace(reading_);
    if (slowest_ > 0)
      replay_slowest(*view, display);
    else
      replay(*view, style_, display);
    return 0;
  }

  void replay_slowest(analysis::TraceView& view, const Display& display) const {
    const auto calls =
        analysis::find_slowest_calls(view, view.find_functions("--slowest", function_), slowest_);
    Pager pager(display);
    views::print_excerpts(view, calls, style_, pager.out(), pager.color());
    pager.finish();
    print_warnings(view);
  }

  ReadingOptions reading_;
  views::ReplayStyle style_;
  uint32_t slowest_ = 0;
  std::string function_;
};

} // namespace

cli::CommandInfo replay_command() {
  return {.name = "replay",
          .summary = "Print the calls of a trace as a tree",
          .create = cli::create<Replay>,
          .examples = "tracer replay\ntracer replay -t 1ms --hide-std\ntracer replay -F parse -D 2 --fold\n"
                      "tracer replay --slowest 3 handle_request"};
}

} // namespace tracer::cmds
