#include "views/web/page_data.h"

#include "utils/units.h"
#include "views/common/call_states.h"
#include "views/common/wait_text.h"

#include <algorithm>
#include <map>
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

void write_remarks(Output& out, const std::vector<analysis::KeptCall>& calls, const Deaths& deaths) {
  Comma comma;
  for (size_t index = 0; index < calls.size(); ++index) {
    const auto& [call, arguments, result] = calls[index];
    const std::string_view opening = remark_on(call.opening);
    const std::string_view ending = deaths.remark_on_ending(call);
    if (opening.empty() && ending.empty() && arguments.empty() && result.empty()) continue;
    out.print(R"({}"{}":["{}","{}",{},{}])", comma(), index, opening, ending, shown_text(arguments),
              shown_text(result));
  }
}

/// By the thread, function and end of their call.
using KeptWaits =
    std::map<std::tuple<trace::ThreadId, trace::FunctionId, uint64_t>, std::vector<analysis::Wait>>;

KeptWaits find_kept_waits(analysis::TraceView& view, const Timeline& timeline) {
  KeptWaits waits;
  if (!view.catalog().waits) return waits;
  for (const analysis::ThreadTimeline& thread : timeline.threads)
    for (const TimelineRow& row : thread.rows)
      for (const analysis::KeptCall& kept : row.calls)
        waits[{thread.thread, kept.call.function, kept.call.end}];
  const uint64_t range_end = view.options().range.resolve(view.catalog()).last;
  analysis::for_each_wait(view, [&](const analysis::Wait& wait) {
    const auto kept = waits.find({wait.thread, wait.function, std::min(wait.end, range_end)});
    if (kept != waits.end() && kept->second.size() < 2) kept->second.push_back(wait);
  });
  std::erase_if(waits, [](const auto& entry) { return entry.second.empty(); });
  return waits;
}

void write_waits(Output& out, const TimelineRow& row, const analysis::TraceView& view,
                 const KeptWaits& waits) {
  const auto elapsed = [origin = view.catalog().first_time](uint64_t time) {
    return time - std::min(time, origin);
  };
  Comma comma;
  for (size_t index = 0; index < row.calls.size(); ++index) {
    const analysis::Call& call = row.calls[index].call;
    const auto found = waits.find({call.thread, call.function, call.end});
    if (found == waits.end()) continue;
    const analysis::Wait& wait = found->second.back();
    out.print(R"({}"{}":{{"object":{},"text":{})", comma(), index,
              shown_text(object_name(found->second.front())),
              shown_text(describe_waits(view, found->second)));
    if (wait.other != trace::Wait::nobody)
      out.print(R"(,"other":{{"isHolder":{},"thread":{},"start":{},"end":{},"callStart":{}}})",
                is_lock(wait.kind), wait.other, elapsed(wait.other_start), elapsed(wait.other_end),
                elapsed(wait.other_calls.start));
    out.put('}');
  }
}

void write_row(Output& out, const TimelineRow& row, const Subject& subject, const FunctionList& functions,
               const KeptWaits& waits) {
  const uint64_t origin = subject.view.catalog().first_time;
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
  write_remarks(out, row.calls, subject.deaths);
  out.write(R"(},"waits":{)");
  write_waits(out, row, subject.view, waits);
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

/// JavaScript's numbers are exact to 53 bits, so a larger one is text.
void write_counter_value(Output& out, int64_t value) {
  constexpr int64_t exact = int64_t{1} << 53;
  out.print("{0}{1}{0}", value > exact || value < -exact ? "\"" : "", value);
}

void write_counters(Output& out, const analysis::TraceView& view, const analysis::Counters& counters) {
  Comma between_counters;
  for (const analysis::Counter& counter : counters.plots) {
    out.print(R"({}{{"name":{},"pid":{},"steps":[)", between_counters(),
              shown_text(view.functions().name(counter.function)), counter.pid);
    Comma comma;
    uint64_t time = view.catalog().first_time;
    for (const analysis::CounterStep& step : counter.steps) {
      out.print("{}{},{},{}", comma(), step.start - time, step.end - step.start, step.settings);
      time = step.end;
    }
    out.write(R"(],"values":[)");
    comma = {};
    for (const analysis::CounterStep& step : counter.steps)
      for (const int64_t value : {step.value, step.least, step.most}) {
        out.write(comma());
        write_counter_value(out, value);
      }
    out.write("]}");
  }
}

/// What a search of the timeline can't find.
void write_losses(Output& out, const Timeline& timeline) {
  out.print(R"("mergedCalls":{},"droppedCalls":{},"lostValues":{},"lostEndings":{{)", timeline.merged_calls,
            timeline.dropped_calls,
            timeline.lost_values + timeline.dropped_values + timeline.counters.merged_settings +
                timeline.counters.dropped_settings);
  Comma comma;
  for (size_t ending = 0; ending < timeline.lost_endings.size(); ++ending)
    out.print(R"({}"{}":{})", comma(), remark_on(static_cast<trace::Ending>(ending)),
              timeline.lost_endings[ending]);
  out.put('}');
}

void add_notes(const Timeline& timeline, Notes& notes) {
  if (timeline.merged_calls > 0)
    notes.push_back(
        fmt::format("In the timeline, {} are merged. The line beneath it gives the command that shows those "
                    "in view. The other views count every call.",
                    format_count(timeline.merged_calls, "short call")));
  if (timeline.dropped_calls > 0)
    notes.push_back(fmt::format("The timeline has too many rows, and leaves out {}. `--tid` chooses threads, "
                                "and `-F FUNC` starts from a function.",
                                format_count(timeline.dropped_calls, "short call")));
  if (timeline.lost_marks > 0)
    notes.push_back(fmt::format("Among those are {}, from all over the trace.",
                                format_count(timeline.lost_marks, "mark")));
  if (timeline.counters.merged_settings > 0)
    notes.push_back(fmt::format("In the plots of counters, {} are merged with the next. Each step keeps its "
                                "lowest, highest and last value.",
                                format_count(timeline.counters.merged_settings, "setting")));
  if (timeline.counters.dropped_settings > 0)
    notes.push_back(fmt::format("Only {} are plotted. `-N counter:NAME` makes room for others.",
                                format_count(timeline.counters.plots.size(), "counter")));
  if (timeline.dropped_values > 0)
    notes.push_back(
        fmt::format("The timeline leaves out the arguments and results of {}. `-r` makes room for them.",
                    format_count(timeline.dropped_values, "later call")));
}

} // namespace

void write_timeline(Output& out, const Subject& subject, const FunctionList& functions,
                    const analysis::TimelineLimits& limits, Notes& notes) {
  const trace::Catalog& catalog = subject.view.catalog();
  const auto is_listed = [&](trace::FunctionId function) { return functions.has_entry(function); };
  const Timeline timeline = build_timeline(subject.view, subject.profile, subject.rows, is_listed, limits);
  const KeptWaits waits = find_kept_waits(subject.view, timeline);
  add_notes(timeline, notes);
  const uint64_t start = std::max(subject.view.options().range.resolve(catalog).first, catalog.first_time);
  out.print(R"({{"start":{},"capacity":{},)", start - catalog.first_time, limits.long_calls);
  write_losses(out, timeline);
  out.write(R"(,"counters":[)");
  write_counters(out, subject.view, timeline.counters);
  out.write(R"(],"culled":[)");
  write_culled(out, subject.view);
  out.write(R"(],"deadlocks":[)");
  Comma between_deadlocks;
  for (const std::string& text : describe_deadlocks(subject.view))
    out.print("{}{}", between_deadlocks(), json_string(text));
  out.write(R"(],"threads":[)");
  Comma between_threads;
  for (const analysis::ThreadTimeline& thread : timeline.threads) {
    const trace::ThreadInfo& info = catalog.threads[thread.thread];
    out.print(R"({}{{"id":{},"tid":{},"name":{},"death":"{}","rows":[)", between_threads(), thread.thread,
              info.tid, shown_text(info.name), subject.deaths.remark_on_thread(thread.thread));
    Comma between_rows;
    for (const TimelineRow& row : thread.rows) {
      out.write(between_rows());
      write_row(out, row, subject, functions, waits);
    }
    out.write("]}");
  }
  out.write("]}");
}

} // namespace tracer::views::web
