#include "recorder/session/recording.h"

#include "recorder/session/placement.h"
#include "recorder/session/recorder.h"
#include "recorder/system/descriptors.h"
#include "recorder/system/signals.h"
#include "trace/select/description.h"

namespace tracer::recorder {
namespace {

/// Gives a `Recorder` its planner, its file and the user's signals.
class Recording {
public:
  Recording(const Program& program, const RecordOptions& options, TraceFile& file)
      : program_(program), options_(options), file_(file), selection_(filters_for_recorder(options.filters)) {
  }

  Outcome run() {
    pid_ = recorder_.prepare();
    const SignalRelay signals(group_probe_, host_.memory(), target_);
    recorder_.watch_schedule();
    file_.claim();
    file_.expect_end_with(pid_);
    start_program();
    recorder_.begin();
    if (!file_.has_earlier_trace()) file_.commit();

    const ExitStatus status = recorder_.wait_for_program([&] {
      signals.pass_on();
      signals.follow_stop([this](uint32_t doorbell) {
        tend_file();
        recorder_.serve_processes(doorbell);
      });
      watch_error_stream();
      tend_file();
    });
    SignalRelay::program_has_ended();
    wait_for_descendants();
    file_.expect_end_with(pid_);
    recorder_.stop();
    planner_.functions().write_source_lines();
    for (const trace::Property& property : closing_properties(planner_, selection_)) writer_.write(property);
    recorder_.write_end(status);
    if (recorder_.has_traced_a_thread() || status.number() == 0) file_.commit();
    file_.finish();
    Outcome outcome = recorder_.outcome(status);
    add_findings(outcome, planner_, selection_);
    return outcome;
  }

private:
  void start_program() {
    const bool start_needs_streams = options_.debugger.is_wanted;
    if (start_needs_streams) target_.start();
    if (!options_.has_next_run) release_inherited_descriptors(options_.keeps_output);
    if (!start_needs_streams) target_.start();
  }

  void watch_error_stream() {
    if (options_.has_next_run || !error_stream_.is_due()) return;
    std::vector<uint32_t> pids{pid_};
    std::ranges::copy(recorder_.live_pids(), std::back_inserter(pids));
    error_stream_.check(pids);
  }

  /// The earlier trace stays until there is something to take its place.
  void tend_file() {
    if (recorder_.has_traced_a_thread()) file_.commit();
    recorder_.stop_because(file_.failure());
  }

  void wait_for_descendants() {
    bool has_released_readers = false;
    recorder_.wait_for_descendants([&](bool is_announced) {
      if (is_announced && !std::exchange(has_released_readers, true)) file_.expect_end_with(0);
      if (options_.keeps_pid) watch_error_stream(); // Otherwise our caller waits for us anyway.
      tend_file();
      return was_asked_to_stop();
    });
  }

  const Program& program_;
  const RecordOptions& options_;
  TraceFile& file_;
  select::Selection selection_;
  PlacementMaker make_placement_ = choose_placement(program_, options_, file_);
  GroupSignalProbe group_probe_;
  Placement placement_ = make_placement_();
  Host& host_ = *placement_.host;
  Target& target_ = *placement_.target;
  trace::Writer writer_{[this](std::string_view bytes) { file_.write(bytes); }, options_.numbering};
  trace::Omissions omissions_{writer_};
  Planner planner_{program_, options_.plan_options(), host_, selection_, writer_, omissions_};
  Recorder recorder_{program_, options_, host_, target_, planner_, selection_, writer_, omissions_};
  ErrorStreamWatch error_stream_;
  uint32_t pid_ = 0;
};

} // namespace

Outcome record(const Program& program, const RecordOptions& options, TraceFile& file) {
  return Recording(program, options, file).run();
}

std::vector<trace::Property> closing_properties(const Planner& planner, const select::Selection& selection) {
  std::vector<trace::Property> properties;
  if (std::string summary = planner.patch_summary(); !summary.empty())
    properties.push_back({"patches", std::move(summary)});
  for (std::string& warning : selection.warnings())
    properties.push_back({select::unmatched_property, std::move(warning)});
  return properties;
}

void add_findings(Outcome& outcome, const Planner& planner, const select::Selection& selection) {
  std::ranges::move(selection.warnings(), std::back_inserter(outcome.warnings));
  std::ranges::move(planner.warnings(), std::back_inserter(outcome.warnings));
  outcome.patch_summary = planner.patch_summary();
}

} // namespace tracer::recorder
