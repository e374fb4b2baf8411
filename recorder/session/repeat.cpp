#include "recorder/session/repeat.h"

#include "recorder/system/signals.h"
#include "utils/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

namespace tracer::recorder {
namespace {

/// What a run changes in this process, and the next program must inherit as the first did.
class StartingState {
public:
  StartingState() {
    sigprocmask(SIG_BLOCK, nullptr, &mask_);
    sigaction(SIGCHLD, nullptr, &on_child_);
    if (int waiting = 0; input_offset_ < 0 && !isatty(STDIN_FILENO) &&
                         ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0)
      warn("--repeat: what one run reads from a pipe is gone for the next. Redirect the input from a file");
  }

  void restore() const {
    unblock_signals();
    sigprocmask(SIG_SETMASK, &mask_, nullptr);
    sigaction(SIGCHLD, &on_child_, nullptr);
    if (input_offset_ >= 0) lseek(STDIN_FILENO, input_offset_, SEEK_SET);
  }

private:
  sigset_t mask_{};
  struct sigaction on_child_ = {};
  off_t input_offset_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
};

void add_earlier_runs(Outcome& outcome, Outcome earlier) {
  outcome.runs += earlier.runs;
  outcome.calls += earlier.calls;
  outcome.threads += earlier.threads;
  outcome.processes += earlier.processes;
  outcome.bytes += earlier.bytes;
  outcome.waits.count += earlier.waits.count;
  outcome.waits.time += earlier.waits.time;
  if (outcome.deaths.crashed_children.empty())
    outcome.deaths.crashed_children = std::move(earlier.deaths.crashed_children);
  outcome.deaths.crashed_child_count += earlier.deaths.crashed_child_count;
  for (const trace::LeftOut& omission : earlier.left_out) trace::add_to_totals(outcome.left_out, omission);
}

/// Nothing if the next run may start.
std::string_view reason_to_stop_repeating(const Outcome& outcome, const TraceFile& file) {
  if (was_ever_asked_to_stop()) return "a signal asked for that";
  if (outcome.status.number() != 0) return "the program failed";
  if (!outcome.failure.empty() || !file.failure().empty()) return "the recording failed";
  return outcome.threads == 0 ? "nothing was traced" : "";
}

} // namespace

Outcome record_runs(RecordFunction record, const Program& program, RecordOptions options, TraceFile& file,
                    uint32_t runs) {
  if (runs == 1) return record(program, options, file);
  const StartingState starting_state;
  options.numbering = std::make_shared<trace::Numbering>();
  options.has_next_run = true;
  Outcome outcome = record(program, options, file);
  while (outcome.runs < runs) {
    if (const std::string_view reason = reason_to_stop_repeating(outcome, file); !reason.empty()) {
      note("stopped after run {} of {}: {}", outcome.runs, runs, reason);
      break;
    }
    starting_state.restore();
    options.has_next_run = outcome.runs + 1 < runs;
    Outcome earlier = std::exchange(outcome, record(program, options, file));
    add_earlier_runs(outcome, std::move(earlier));
  }
  return outcome;
}

} // namespace tracer::recorder
