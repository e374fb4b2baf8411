#include "views/web/page_data.h"

#include "utils/units.h"
#include "views/common/call_states.h"
#include "views/common/wait_text.h"

#include <algorithm>
#include <map>

namespace tracer::views::web {
namespace {

using analysis::Timeline;
using analysis::TimelineRow;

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

using IndexOf = std::function<uint32_t(trace::FunctionId)>;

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

/// The same, reading only the waits that are near those calls.
KeptWaits look_up_waits(analysis::TraceView& view, const Timeline& timeline) {
  KeptWaits waits;
  if (!view.catalog().waits) return waits;
  std::vector<analysis::Call> calls;
  for (const analysis::ThreadTimeline& thread : timeline.threads)
    for (const TimelineRow& row : thread.rows)
      for (const analysis::KeptCall& kept : row.calls) calls.push_back(kept.call);
  std::ranges::sort(calls, {}, &analysis::Call::end);
  analysis::WaitFinder finder(view);
  for (const analysis::Call& call : calls)
    if (const auto found = finder.of(call); !found.empty())
      waits[{call.thread, call.function, call.end}].assign(found.begin(), found.end());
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

void write_row(Output& out, const TimelineRow& row, const analysis::TraceView& view, const Deaths& deaths,
               const IndexOf& index_of, const KeptWaits& waits) {
  const uint64_t origin = view.catalog().first_time;
  out.print(R"({{"depth":{},"calls":[)", row.depth);
  Comma comma;
  uint64_t time = origin;
  for (const analysis::KeptCall& kept : row.calls) {
    const analysis::Call& call = kept.call;
    out.print("{}{},{},{},{}", comma(), call.start - time, call.duration(), index_of(call.function),
              call.self_time());
    time = call.end;
  }
  out.write(R"(],"remarks":{)");
  write_remarks(out, row.calls, deaths);
  out.write(R"(},"waits":{)");
  write_waits(out, row, view, waits);
  out.write(R"(},"bursts":[)");
  comma = {};
  time = origin;
  for (const analysis::Burst& burst : row.bursts) {
    out.print("{}{},{},{},{},{}", comma(), burst.start - time, burst.end - burst.start,
              index_of(burst.function), burst.busy_time, burst.calls);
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

/// The members that the whole timeline and a stretch of it both have.
void write_tracks(Output& out, const analysis::TraceView& view, const Timeline& timeline,
                  const Deaths& deaths, const IndexOf& index_of, const KeptWaits& waits) {
  out.print(R"("origin":"{}",)", view.catalog().first_time);
  write_losses(out, timeline);
  out.write(R"(,"counters":[)");
  write_counters(out, view, timeline.counters);
  out.write(R"(],"threads":[)");
  Comma between_threads;
  for (const analysis::ThreadTimeline& thread : timeline.threads) {
    const trace::ThreadInfo& info = view.catalog().threads[thread.thread];
    out.print(R"({}{{"id":{},"tid":{},"name":{},"death":"{}","rows":[)", between_threads(), thread.thread,
              info.tid, shown_text(info.name), deaths.remark_on_thread(thread.thread));
    Comma between_rows;
    for (const TimelineRow& row : thread.rows) {
      out.write(between_rows());
      write_row(out, row, view, deaths, index_of, waits);
    }
    out.write("]}");
  }
  out.put(']');
}

void add_notes(const Timeline& timeline, Notes& notes) {
  if (timeline.merged_calls > 0)
    notes.push_back(fmt::format("In the timeline, {} are merged. The line beneath it says how to see those "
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
  const auto index_of = [&](trace::FunctionId function) { return functions.index_of(0, function); };
  write_tracks(out, subject.view, timeline, subject.deaths, index_of, waits);
  out.write(R"(,"culled":[)");
  write_culled(out, subject.view);
  out.write(R"(],"deadlocks":[)");
  Comma between_deadlocks;
  for (const std::string& text : describe_deadlocks(subject.view))
    out.print("{}{}", between_deadlocks(), json_string(text));
  out.write("]}");
}

void write_stretch(Output& out, analysis::TraceView& view, const Timeline& timeline) {
  const std::vector<trace::FunctionId> canonical_ids = analysis::canonical_ids(view);
  std::map<trace::FunctionId, uint32_t> indexes;
  std::vector<trace::FunctionId> listed;
  const auto index_of = [&](trace::FunctionId function) {
    const auto [entry, is_new] = indexes.try_emplace(canonical_ids[function], listed.size());
    if (is_new) listed.push_back(entry->first);
    return entry->second;
  };
  write_tracks(out, view, timeline, Deaths(view), index_of, look_up_waits(view, timeline));
  out.write(R"(,"functions":[)");
  Comma comma;
  for (const trace::FunctionId function : listed) {
    out.print("{}{{", comma());
    write_identity(out, view, function);
    out.write(R"(,"statistics":[]})");
  }
  out.put(']');
}

} // namespace tracer::views::web
