// One run of `record`: starts the program, and records until its last process has ended.
#pragma once

#include "abi/session.h"
#include "recorder/control/controller.h"
#include "recorder/drain/deaths.h"
#include "recorder/modules/planner.h"
#include "recorder/session/trace_file.h"
#include "recorder/system/debugger.h"
#include "recorder/system/target.h"
#include "trace/select/rules.h"

namespace tracer::recorder {

struct RecordOptions {
  ProgramOptions program;
  select::FilterOptions filters;
  ValueOptions values;
  EventOptions events;
  bool nested_library_calls = false;
  FunctionPatchOptions patches;
  std::vector<std::string> symbol_paths;
  std::vector<std::string> downloads; ///< Debug files from debuginfod.
  bool keeps_pid = false;
  bool is_background = false;                  ///< It is left on a board.
  bool keeps_output = false;                   ///< We will print there afterwards.
  std::shared_ptr<trace::Numbering> numbering; ///< Only if the trace has several runs.
  bool has_next_run = false;                   ///< That will need our descriptors.
  DebuggerOptions debugger;
  ControlOptions control;
  abi::Clock clock = abi::Clock::counter;       ///< Where that is no good, the system clock stands in.
  std::optional<abi::SystemClock> system_clock; ///< If the user has named one.

  binary::SymbolSearch symbol_search() const { return {symbol_paths, program.sysroot, downloads}; }
  PlanOptions plan_options() const {
    return {{filters.library_calls, nested_library_calls},
            patches,
            values,
            symbol_search(),
            control.cull,
            events};
  }
};

struct Outcome {
  ExitStatus status;
  uint32_t runs = 1;
  uint64_t calls = 0;
  uint64_t threads = 0;
  uint64_t processes = 0;
  uint64_t functions = 0;
  bool has_loaded_runtime = false; ///< In any process.
  uint64_t bytes = 0;
  std::vector<trace::LeftOut> left_out;
  std::vector<std::string> warnings;
  Deaths deaths;
  std::string failure;       ///< Why the program's machine was lost before the end, if it was.
  std::string patch_summary; ///< Empty without -P.
  uint64_t culled_functions = 0;
  WaitTotals waits;
  bool has_blocked_threads = false; ///< On locks, when they or the recording ended.
  AttachState attachment;
};

/// Fails only before the program has started. After that, see `TraceFile::failure`.
Outcome record(const Program& program, const RecordOptions& options, TraceFile& file);

// What the planner and the filters have to say at the end: in the trace, and to the user.
std::vector<trace::Property> closing_properties(const Planner& planner, const select::Selection& selection);
void add_findings(Outcome& outcome, const Planner& planner, const select::Selection& selection);

} // namespace tracer::recorder
