#include "views/web/page_data.h"

#include "utils/units.h"
#include "views/common/call_states.h"

#include <algorithm>
#include <utility>

namespace tracer::views::web {
namespace {

using analysis::Timeline;
using analysis::TimelineRow;

/// Gives nothing the first time, and a comma from then on.
class Comma {
public:
  const char* operator()() { return std::exchange(text_, ","); }

private:
  const char* text_ = "";
};

void write_remarks(Output& out, const std::vector<analysis::KeptCall>& calls) {
  Comma comma;
  for (size_t index = 0; index < calls.size(); ++index) {
    const auto& [call, arguments, result] = calls[index];
    const std::string_view opening = remark_on(call.opening);
    const std::string_view ending = remark_on(call.ending);
    if (opening.empty() && ending.empty() && arguments.empty() && result.empty()) continue;
    out.print(R"({}"{}":["{}","{}",{},{}])", comma(), index, opening, ending, shown_text(arguments),
              shown_text(result));
  }
}

void write_row(Output& out, const TimelineRow& row, const FunctionList& functions, uint64_t origin) {
  out.write(R"({"calls":[)");
  Comma comma;
  uint64_t time = origin;
  for (const analysis::KeptCall& kept : row.calls) {
    const analysis::Call& call = kept.call;
    out.print("{}{},{},{},{}", comma(), call.start - time, call.duration(),
              functions.index_of(0, call.function), call.self_time());
    time = call.end;
  }
  out.write(R"(],"remarks":{)");
  write_remarks(out, row.calls);
  out.write(R"(},"bursts":[)");
  comma = {};
  time = origin;
  for (const analysis::Burst& burst : row.bursts) {
    out.print("{}{},{},{},{},{}", comma(), burst.start - time, burst.end - burst.start,
              functions.index_of(0, burst.function), burst.busy_time, burst.calls);
    time = burst.end;
  }
  out.write("]}");
}

void write_culled(Output& out, const analysis::TraceView& view) {
  constexpr size_t most_listed = 1000;
  const trace::Catalog& catalog = view.catalog();
  Comma comma;
  for (const trace::Culled& culled :
       std::span(catalog.culled).first(std::min(catalog.culled.size(), most_listed)))
    out.print(R"({}{{"name":{},"time":{}}})", comma(), shown_text(view.functions().name(culled.function)),
              std::max(culled.time, catalog.first_time) - catalog.first_time);
}

void add_notes(const Timeline& timeline, Notes& notes) {
  if (timeline.merged_calls > 0)
    notes.push_back(
        fmt::format("In the timeline, {} shorter than {} are merged. The line beneath it gives the `-r` "
                    "that shows them. The other views count every call.",
                    format_count(timeline.merged_calls, "call"), format_duration(timeline.threshold)));
  if (timeline.merged_notable_calls > 0)
    notes.push_back(fmt::format("Among them are {} marks, or calls that didn't return.",
                                format_count(timeline.merged_notable_calls)));
  if (timeline.too_deep_calls > 0)
    notes.push_back(
        fmt::format("The timeline leaves out {} more than {} deep. `-F FUNC` starts from a function.",
                    format_count(timeline.too_deep_calls, "call"), format_count(timeline.most_rows)));
  if (timeline.dropped_threads > 0)
    notes.push_back(
        fmt::format("The timeline leaves out the {} with the fewest calls. `--tid` chooses threads.",
                    format_count(timeline.dropped_threads, "thread")));
  if (timeline.dropped_values > 0)
    notes.push_back(
        fmt::format("The timeline leaves out the arguments and results of {}. `-r` makes room for them.",
                    format_count(timeline.dropped_values, "later call")));
}

} // namespace

void write_timeline(Output& out, const Subject& subject, const FunctionList& functions,
                    const analysis::TimelineLimits& limits, Notes& notes) {
  const trace::Catalog& catalog = subject.view.catalog();
  const Timeline timeline = build_timeline(subject.view, subject.profile, subject.rows, limits);
  add_notes(timeline, notes);
  out.print(R"({{"threshold":{},"mergedCalls":{},"capacity":{},"culled":[)", timeline.threshold,
            timeline.merged_calls, limits.long_calls);
  write_culled(out, subject.view);
  out.write(R"(],"threads":[)");
  Comma between_threads;
  for (const analysis::ThreadTimeline& thread : timeline.threads) {
    const trace::ThreadInfo& info = catalog.threads[thread.thread];
    out.print(R"({}{{"tid":{},"name":{},"rows":[)", between_threads(), info.tid, shown_text(info.name));
    Comma between_rows;
    for (const TimelineRow& row : thread.rows) {
      out.write(between_rows());
      write_row(out, row, functions, catalog.first_time);
    }
    out.write("]}");
  }
  out.write("]}");
}

} // namespace tracer::views::web
