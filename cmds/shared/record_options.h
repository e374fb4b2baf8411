// The part of `record` that `live` runs too.
#pragma once

#include "cmds/cli/options.h"
#include "recorder/session/recording.h"
#include "recorder/system/program.h"

namespace tracer::cmds {

/// With the options that the recorder needn't know of.
struct RecordingOptions : recorder::RecordOptions {
  uint32_t max_stack = UINT32_MAX;
  uint32_t runs = 1;
  std::string script; ///< Of -S.
  bool randomizes_addresses = true;
  bool prints_times = false;
  bool lists_events = false;
  bool records_nothing = false;
};

/// A bare number is in seconds, as for timeout(1).
uint64_t parse_run_time(const std::string& text);
/// One that is too large is no process's.
uint32_t parse_pid(const std::string& text);
/// Fails for zero.
uint64_t not_zero(uint64_t limit);

/// The program, and every option but -d and --demangle.
void declare_record_options(cli::Options& options, RecordingOptions& record);

/// Checks the options and the program, and fits those to this. Nothing has been written yet if this fails.
recorder::Program prepare_recording(RecordingOptions& record);

/// Records, and prints whatever went wrong. Fails if the trace couldn't be written to its end.
recorder::Outcome run_recording(const recorder::Program& program, const RecordingOptions& record,
                                recorder::TraceFile& file);

/// A path by which the trace can be read once it is recorded. Fails if there will be none, as for a pipe.
std::string path_to_read_back(const recorder::TraceFile& file);

/// --remote, and how to get there. `purpose` is its help.
void declare_board_options(cli::Options& options, recorder::RemoteOptions& remote, std::string_view purpose);
/// The same, for running a program there.
void declare_remote_options(cli::Options& options, recorder::RemoteOptions& remote);
/// Fails if one that needs --remote came without it.
void check_remote_options(const recorder::RemoteOptions& remote);

} // namespace tracer::cmds
