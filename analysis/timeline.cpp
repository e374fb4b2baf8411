#include "analysis/timeline.h"

#include "trace/format.h"

#include <algorithm>
#include <map>
#include <unordered_set>

namespace tracer::analysis {
namespace {

/// What must be known of the calls before it can be decided which to keep.
struct Survey {
  void add(const Histogram& durations) {
    durations.for_each([&](uint64_t duration, uint64_t calls) { calls_by_duration[duration] += calls; });
  }

  /// A duration that about `count` calls reach. Zero if there are no more than that.
  uint64_t threshold(size_t count) const {
    uint64_t longer = 0;
    for (const auto& [duration, calls] : calls_by_duration)
      if ((longer += calls) > count) return duration + duration / 64 + 1; // Just above that bucket.
    return 0;
  }

  TimeSpan span;
  std::map<uint64_t, uint64_t, std::greater<>> calls_by_duration = {}; ///< Without the counters.
  uint64_t marks = 0;
  std::vector<Call> slowest = {}; ///< To be kept, however short.
};

bool reaches_into(const Call& call, TimeSpan span) {
  return call.end >= span.first && call.start <= span.last;
}

struct Surveyor {
  void enter(const Call&) {}
  void leave(const Call& call) {
    if (!reaches_into(call, survey.span)) return;
    const trace::PseudoKind kind = functions.info(call.function).pseudo;
    survey.marks += is_like_mark(kind);
    if (kind != trace::PseudoKind::counter) durations.add(call.duration());
  }

  const Functions& functions;
  Survey& survey;
  Histogram durations = {};
};

void merge_into(Burst& burst, const Burst& later) {
  burst.end = later.end;
  burst.calls += later.calls;
  burst.busy_time += later.busy_time;
  if (burst.function == later.function) {
    burst.lead += later.lead;
  } else if (burst.lead >= later.lead) {
    burst.lead -= later.lead;
  } else {
    burst.lead = later.lead - burst.lead;
    burst.function = later.function;
  }
}

class TimelineBuilder {
public:
  TimelineBuilder(const TraceView& view, const Survey& survey, const TimelineLimits& limits,
                  CounterPlotter& counters, Timeline& timeline)
      : span_(survey.span), limits_(limits), counters_(counters), timeline_(timeline),
        origin_(view.catalog().first_time), functions_(view.functions().size()),
        long_value_room_(limits.value_bytes), notable_value_room_(limits.value_bytes), text_(view.catalog()),
        mark_stride_(survey.marks / (limits.notable_calls + 1) + 1) {
    for (trace::FunctionId id = 0; id < functions_.size(); ++id) {
      functions_[id].is_counter = counters.is_counter(id);
      functions_[id].is_mark = is_like_mark(view.functions().info(id).pseudo);
      functions_[id].is_gap = view.functions().pseudo_time(id) == trace::PseudoTime::gap;
    }
    for (const Call& call : survey.slowest) functions_[call.function].slowest = {call.start, call.end};
  }

  void start_thread(ThreadTimeline& thread) { rows_ = &thread.rows; }

  void enter(const Call&) {}
  void values(const Call& call, trace::StoredValues stored) {
    values_.resize(size_t{call.depth} + 1);
    HeldValues& held = trace::format::is_result(stored.kind) ? values_.back().second : values_.back().first;
    held.kind = stored.kind;
    held.bytes = stored.bytes;
  }

  void leave(const Call& call) {
    if (reaches_into(call, span_))
      place(call);
    else if (functions_[call.function].is_counter && call.start < span_.first)
      counters_.add_earlier(call, arguments_of(call));
    if (values_.size() > call.depth) values_.resize(call.depth);
  }

private:
  struct FunctionFacts {
    TimeSpan slowest = {.first = UINT64_MAX};
    bool is_mark = false;
    bool is_counter = false;
    bool is_gap = false;
  };

  /// Few calls are kept, so the text is made only then.
  struct HeldValues {
    uint8_t kind = trace::format::arguments;
    std::string bytes;
  };

  std::string_view text_of(const HeldValues& held) { return text_.of({held.kind, held.bytes}); }
  std::string_view arguments_of(const Call& call) {
    return values_.size() > call.depth ? text_of(values_[call.depth].first) : "";
  }

  void place(const Call& call) {
    while (call.depth >= rows_->size())
      [[unlikely]] rows_->push_back({{}, {}, static_cast<uint32_t>(rows_->size())});
    if (functions_[call.function].is_counter) [[unlikely]]
      counters_.add(call, arguments_of(call));
    else if (is_notable(call))
      keep(call, notable_value_room_);
    else if (is_long(call))
      keep(call, long_value_room_);
    else
      merge(call);
  }

  /// The threshold comes from the samples, so it doesn't bound the number of the others.
  bool is_long(const Call& call) {
    if (call.duration() < timeline_.threshold) return false;
    return call.is_sample() || ++other_long_calls_ <= limits_.long_calls;
  }

  bool is_notable(const Call& call) {
    FunctionFacts& facts = functions_[call.function];
    if (facts.is_mark) return is_notable_mark(call.function, arguments_of(call));
    if (facts.is_gap && ++gaps_ <= limits_.notable_calls) return true;
    if (call.start == facts.slowest.first && call.end == facts.slowest.last && call.is_sample()) {
      facts.slowest.first = UINT64_MAX; // Without a clock, every call is as slow.
      return true;
    }
    return call.ending != trace::Ending::returned &&
           ++endings_[static_cast<size_t>(call.ending)] <= limits_.notable_calls;
  }

  /// Of too many marks, an even selection is kept, and the first with each text: that may be the rare one.
  bool is_notable_mark(trace::FunctionId function, std::string_view text) {
    const bool is_new = mark_texts_.size() < limits_.notable_calls &&
                        mark_texts_.insert(std::hash<std::string_view>()(text) + function).second;
    return marks_++ % mark_stride_ == 0 || is_new;
  }

  void keep(const Call& call, size_t& value_room) {
    KeptCall& kept = (*rows_)[call.depth].calls.emplace_back(KeptCall{call, "", ""});
    if (values_.size() <= call.depth) return;
    std::string arguments(text_of(values_[call.depth].first));
    std::string result(text_of(values_[call.depth].second));
    const size_t size = arguments.size() + result.size();
    if (size > value_room) {
      ++timeline_.dropped_values;
      return;
    }
    value_room -= size;
    kept.arguments = std::move(arguments);
    kept.result = std::move(result);
  }

  void merge(const Call& call) {
    timeline_.lost_marks += functions_[call.function].is_mark;
    ++timeline_.lost_endings[static_cast<size_t>(call.ending)];
    timeline_.lost_values +=
        values_.size() > call.depth &&
        values_[call.depth].first.bytes.size() + values_[call.depth].second.bytes.size() > 0;
    std::vector<Burst>& bursts = (*rows_)[call.depth].bursts;
    if (bursts.empty() && ++rows_with_bursts_ > limits_.bursts / 3) {
      ++timeline_.dropped_calls;
      return;
    }
    ++timeline_.merged_calls;
    add(bursts,
        {call.start, call.end, 1, call.duration(), counters_.canonical_id(call.function), call.duration()});
    // A long enough tick leaves one burst in each row, and there are fewer rows than the limit.
    while (bursts_ > limits_.bursts && tick_bits_ < 63) double_tick();
  }

  void add(std::vector<Burst>& bursts, const Burst& next) {
    if (!bursts.empty() && ((bursts.back().start - origin_) ^ (next.start - origin_)) >> tick_bits_ == 0)
      return merge_into(bursts.back(), next);
    bursts.push_back(next);
    ++bursts_;
  }

  void double_tick() {
    ++tick_bits_;
    bursts_ = 0;
    for (ThreadTimeline& thread : timeline_.threads)
      for (TimelineRow& row : thread.rows) {
        std::vector<Burst> fewer;
        for (const Burst& burst : row.bursts) add(fewer, burst);
        row.bursts = std::move(fewer);
      }
  }

  TimeSpan span_;
  const TimelineLimits& limits_;
  CounterPlotter& counters_;
  Timeline& timeline_;
  uint64_t origin_;
  std::vector<FunctionFacts> functions_;
  std::vector<TimelineRow>* rows_ = nullptr;
  std::vector<std::pair<HeldValues, HeldValues>> values_; ///< Of the open calls, by depth.
  size_t long_value_room_;
  size_t notable_value_room_;
  trace::ValueText text_;
  uint64_t gaps_ = 0;
  uint64_t other_long_calls_ = 0;
  decltype(Timeline::lost_endings) endings_ = {};
  uint64_t marks_ = 0;
  uint64_t mark_stride_;
  std::unordered_set<size_t> mark_texts_; ///< Their hashes.
  uint64_t rows_with_bursts_ = 0;
  size_t bursts_ = 0;
  unsigned tick_bits_ = 0;
};

Timeline build_surveyed(TraceView& view, const Survey& survey, const TimelineLimits& limits) {
  Timeline timeline;
  CounterPlotter counters(view, limits.counters, limits.counter_steps);
  timeline.threshold = survey.threshold(limits.long_calls);
  TimelineBuilder builder(view, survey, limits, counters, timeline);
  Progress progress("Making the timeline", view.unfiltered_calls());
  for (const trace::ThreadId id : view.threads()) {
    ThreadTimeline& thread = timeline.threads.emplace_back(ThreadTimeline{id});
    builder.start_thread(thread);
    walk_thread(view, id, builder, {.progress = &progress});
    std::erase_if(thread.rows,
                  [](const TimelineRow& row) { return row.calls.empty() && row.bursts.empty(); });
    thread.rows.shrink_to_fit();
    if (thread.rows.empty()) timeline.threads.pop_back();
  }
  counters.add_earlier_values(view);
  timeline.counters = counters.take();
  return timeline;
}

} // namespace

Timeline build_timeline(TraceView& view, const Profile& profile, const std::vector<Row>& rows,
                        const std::function<bool(trace::FunctionId)>& is_listed,
                        const TimelineLimits& limits) {
  Survey survey{.span = {}};
  for (const Row& row : rows) {
    const trace::PseudoKind kind = view.functions().info(row.function).pseudo;
    if (kind != trace::PseudoKind::counter) survey.add(row.total.histogram);
    if (is_like_mark(kind)) survey.marks += row.calls;
    if (const auto& slowest = profile.slowest_call(row.function); slowest && is_listed(row.function))
      survey.slowest.push_back(*slowest);
  }
  return build_surveyed(view, survey, limits);
}

Timeline build_timeline(TraceView& view, TimeSpan span, const TimelineLimits& limits) {
  Survey survey{.span = span};
  Surveyor surveyor{view.functions(), survey};
  walk_by_thread(view, surveyor);
  survey.add(surveyor.durations);
  return build_surveyed(view, survey, limits);
}

} // namespace tracer::analysis
