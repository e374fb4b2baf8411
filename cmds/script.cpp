#include "views/script/script.h"
#include "cmds/cli/command.h"
#include "cmds/shared/reading.h"

#include <algorithm>

namespace tracer::cmds {
namespace {

using Words = std::vector<std::string>;

class Script : public cli::Command {
  void declare(cli::Options& options) override {
    const auto set_script = [this](const std::string& path) { views::check_script(script_.path = path); };
    options.value("-S,--script", "FILE", set_script, "The Python script");
    options.flag(
        "--record", [] { fail("write it in full, on the command line"); },
        "First record the PROGRAM that follows, with the options of `tracer record`");
    declare_reading_options(options, reading_);
    options.extra_words(script_.words);
  }

  int run(const Display& /*display*/) override {
    if (script_.path.empty()) throw cli::UsageError("name a Python script with -S FILE");
    const auto view = open_trace(reading_);
    run_script(*view, script_);
    print_warnings(*view);
    return 0;
  }

  views::Script script_;
  ReadingOptions reading_;
};

/// `live` has the options of both the recorder and the readers.
std::optional<Words> with_recording(const Words& words) {
  const auto end = std::ranges::find(words, "--");
  if (std::find(words.begin(), end, "--record") == end) return std::nullopt;
  Words line = {"live", "--only-script"};
  line.insert(line.end(), words.begin(), words.end());
  return line;
}

} // namespace

cli::CommandInfo script_command() {
  return {.name = "script",
          .summary = "Run a Python script on each call",
          .create = cli::create<Script>,
          .examples = "tracer script -S count.py\ntracer script -S count.py --record ./prog",
          .hand_over = with_recording};
}

} // namespace tracer::cmds
