#include "cmds/shared/record_options.h"

#include "cmds/capture/summary.h"
#include "cmds/shared/filter_options.h"

#include <fcntl.h>

namespace tracer::cmds {
namespace {

/// Our own files must not take a standard stream's number. For the program it stays closed.
void reserve_closed_streams() {
  for (int stream = 0; stream < 3; stream++)
    if (fcntl(stream, F_GETFD) < 0) open_file("/dev/null", O_RDWR).release();
}

} // namespace

void declare_record_options(cli::Options& options, capture::RecordOptions& record) {
  options.program(record.program.words);
  options.flag("--force", record.program.force, "Run the program even if it shows no instrumentation");
  options.value("--sysroot", "DIR", record.program.sysroot, "Where an emulated program's libraries are");
  options.flag("-l,--nest-libcall", record.nested_library_calls,
               "Also record the library calls that libraries make");
  declare_filter_options(options, record.filters);
  declare_call_kind_options(options, record.filters);
}

capture::Program prepare_recording(const capture::RecordOptions& record) {
  reserve_closed_streams();
  check_patterns(record.filters);
  return capture::examine_program(record.program);
}

capture::Outcome run_recording(const capture::Program& program, const capture::RecordOptions& record,
                               capture::TraceFile& file) {
  capture::announce_emulator(program);
  capture::Outcome outcome = capture::record(program, record, file);
  capture::print_problems(program, outcome);
  if (!file.failure().empty())
    fail("the trace is incomplete: {}\nThe program's own exit status was {}", file.failure(),
         outcome.status.number());
  if (!outcome.failure.empty())
    fail("{}\nWhat had arrived is a readable trace: {} in {}", outcome.failure,
         format_count(outcome.calls, "call"), file.path());
  return outcome;
}

} // namespace tracer::cmds
