#include "cmds/shared/record_options.h"

#include "cmds/cli/command.h"
#include "cmds/shared/filter_options.h"
#include "cmds/shared/reading.h"
#include "cmds/shared/remote_options.h"
#include "cmds/shared/steering_options.h"
#include "cmds/shared/value_options.h"
#include "recorder/remote/remote_program.h"
#include "recorder/session/summary.h"
#include "utils/checked.h"
#include "utils/text.h"

#include <fcntl.h>

namespace tracer::cmds {
namespace {

/// Our own files must not take a standard stream's number. For the program it stays closed.
void reserve_closed_streams() {
  for (int stream = 0; stream < 3; stream++)
    if (fcntl(stream, F_GETFD) < 0) open_file("/dev/null", O_RDWR).release();
}

void declare_patch_options(cli::Options& options, recorder::RecordOptions& record) {
  const auto add_rules = [&record](bool patches) {
    return [&record, patches](const std::string& text) {
      if (text.empty()) fail("give a pattern, such as `.` for every function");
      for (const std::string_view rule : split(text, ';'))
        record.patches.rules.push_back({patches, std::string(rule)});
      record.program.is_patched = true;
    };
  };
  options.value("-P,--patch", "PATTERN[@LIB]", add_rules(true),
                "Trace functions that have no instrumentation");
  options.value("-U,--unpatch", "PATTERN[@LIB]", add_rules(false), "Leave these out of an earlier -P");
  const auto set_size = [&record](const std::string& text) {
    record.filters.min_size = record.patches.min_size = checked_cast<uint32_t>(parse_count(text), "the size");
  };
  options.value("-Z,--size-filter", "BYTES", set_size, "Leave out functions with less code than this");
}

void declare_debugger_options(cli::Options& options, recorder::DebuggerOptions& debugger) {
  options.flag("--gdb", debugger.is_wanted, "Start the program under gdb, stopped at its first instruction");
  const auto set_command = [&debugger](const std::string& command) { debugger = {true, command}; };
  options.value("--gdb-command", "COMMAND", set_command,
                "The same with this gdb and these options of its own");
}

} // namespace

void declare_record_options(cli::Options& options, recorder::RecordOptions& record) {
  options.program(record.program.words);
  options.flag("--force", record.program.force, "Run the program even if it shows no instrumentation");
  declare_symbol_options(options, record.symbol_paths, record.program.sysroot);
  declare_debugger_options(options, record.debugger);
  options.flag("-l,--nest-libcall", record.nested_library_calls,
               "Also record the library calls that libraries make");
  declare_value_options(options, record.values);
  declare_patch_options(options, record);
  declare_remote_options(options, record.program.remote);
  declare_filter_options(options, record.filters);
  declare_call_kind_options(options, record.filters);
  declare_steering_options(options, record);
}

recorder::Program prepare_recording(const recorder::RecordOptions& record) {
  reserve_closed_streams();
  check_patterns(record.filters);
  check_steering_options(record);
  cli::check_usage([&] { check_patch_options(record.patches, record.filters.syntax); });
  binary::check_search(record.symbol_search());
  if (record.keeps_pid && (record.debugger.is_wanted || !record.program.remote.host.empty()))
    fail("--keep-pid can't go with --gdb or --remote, which start the program elsewhere");
  check_remote_options(record.program.remote);
  recorder::Program program = record.program.remote.host.empty()
                                  ? recorder::examine_program(record.program)
                                  : recorder::remote::deploy_program(record.program);
  check_value_options(record.values, record.filters.syntax, program.machine);
  return program;
}

recorder::Outcome run_recording(const recorder::Program& program, const recorder::RecordOptions& record,
                                recorder::TraceFile& file) {
  recorder::announce_emulator(program);
  recorder::Outcome outcome = recorder::record(program, record, file);
  recorder::print_problems(program, outcome);
  if (!file.failure().empty())
    fail("the trace is incomplete: {}\nThe program's own exit status was {}", file.failure(),
         outcome.status.number());
  if (!outcome.failure.empty())
    fail("{}\nWhat had arrived is a readable trace: {} in {}", outcome.failure,
         format_count(outcome.calls, "call"), file.path());
  return outcome;
}

} // namespace tracer::cmds
