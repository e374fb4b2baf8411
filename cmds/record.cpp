#include "cmds/cli/command.h"
#include "cmds/shared/reading.h"
#include "cmds/shared/record_options.h"
#include "recorder/session/summary.h"
#include "recorder/system/signals.h"

namespace tracer::cmds {
namespace {

class Record : public cli::Command {
  void declare(cli::Options& options) override {
    options.value("-d,--data", "PATH", path_, "Write the trace here instead of to tracer.data");
    declare_demangle_option(options, record_.filters.other_names,
                            "Let the filters match names in this style too");
    declare_record_options(options, record_);
  }

  int run(const Display& /*display*/) override { return recorder::end_like(record()); }

  recorder::ExitStatus record() {
    const recorder::Program program = prepare_recording(record_);
    recorder::TraceFile file(path_);
    const recorder::Outcome outcome = run_recording(program, record_, file);
    if (!file.has_earlier_trace()) recorder::print_totals(outcome, file.path());
    return outcome.status;
  }

  std::string path_ = "tracer.data";
  RecordingOptions record_;
};

} // namespace

cli::CommandInfo record_command() {
  return {.name = "record",
          .summary = "Run a program and record its calls",
          .create = cli::create<Record>,
          .examples = "tracer record ./prog --its-option\ntracer record -d slow.data -t 1ms ./prog\n"
                      "tracer record ./start.sh",
          .statuses = cli::launcher_statuses};
}

} // namespace tracer::cmds
