#include "analysis/timeline.h"

#include "trace/format.h"

#include <algorithm>
#include <map>

namespace tracer::analysis {
namespace {

/// A duration that about `count` calls reach. Zero if there are no more than that.
uint64_t choose_threshold(const std::vector<Row>& rows, size_t count) {
  std::map<uint64_t, uint64_t, std::greater<>> calls_by_duration;
  for (const Row& row : rows)
    row.total.histogram.for_each(
        [&](uint64_t duration, uint64_t calls) { calls_by_duration[duration] += calls; });
  uint64_t longer = 0;
  for (const auto& [duration, calls] : calls_by_duration)
    if ((longer += calls) > count) return duration + duration / 64 + 1; // Just above that bucket.
  return 0;
}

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
  TimelineBuilder(const TraceView& view, const Profile& profile, const TimelineLimits& limits,
                  Timeline& timeline)
      : profile_(profile), limits_(limits), timeline_(timeline), origin_(view.catalog().first_time),
        functions_(view.functions().size()), value_room_(limits.value_bytes), text_(view.catalog()) {
    for (trace::FunctionId id = 0; id < functions_.size(); ++id) {
      functions_[id].is_mark =
          view.functions().is_event(id) && view.functions().pseudo_time(id) == trace::PseudoTime::none;
      if (const auto& slowest = profile.slowest_call(id)) functions_[id].slowest_start = slowest->start;
    }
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
    if (call.depth >= rows_->size()) [[unlikely]]
      rows_->resize(std::min<size_t>(size_t{call.depth} + 1, timeline_.most_rows));
    if (call.depth >= rows_->size()) [[unlikely]]
      ++timeline_.too_deep_calls;
    else if (is_kept(call))
      keep(call);
    else
      merge(call);
    if (values_.size() > call.depth) values_.resize(call.depth);
  }

private:
  struct FunctionFacts {
    uint64_t slowest_start = UINT64_MAX;
    bool is_mark = false;
  };

  /// Few calls are kept, so the text is made only then.
  struct HeldValues {
    uint8_t kind = trace::format::arguments;
    std::string bytes;
  };

  std::string text_of(const HeldValues& held) { return std::string(text_.of({held.kind, held.bytes})); }

  bool is_kept(const Call& call) {
    if (call.duration() >= timeline_.threshold && call.is_timed()) return true;
    const FunctionFacts& facts = functions_[call.function];
    if (call.start == facts.slowest_start && slowest_calls_ < limits_.notable_calls &&
        call.end == profile_.slowest_call(call.function)->end)
      return ++slowest_calls_;
    if (!facts.is_mark && call.ending == trace::Ending::returned) return false;
    if (++(facts.is_mark ? marks_ : unusual_calls_) <= limits_.notable_calls) return true;
    ++timeline_.merged_notable_calls;
    return false;
  }

  void keep(const Call& call) {
    KeptCall& kept = (*rows_)[call.depth].calls.emplace_back(KeptCall{call, "", ""});
    if (values_.size() <= call.depth) return;
    std::string arguments = text_of(values_[call.depth].first);
    std::string result = text_of(values_[call.depth].second);
    const size_t size = arguments.size() + result.size();
    if (size > value_room_) {
      ++timeline_.dropped_values;
      return;
    }
    value_room_ -= size;
    kept.arguments = std::move(arguments);
    kept.result = std::move(result);
  }

  void merge(const Call& call) {
    ++timeline_.merged_calls;
    add((*rows_)[call.depth].bursts,
        {call.start, call.end, 1, call.duration(), profile_.canonical_id(call.function), call.duration()});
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

  const Profile& profile_;
  const TimelineLimits& limits_;
  Timeline& timeline_;
  uint64_t origin_;
  std::vector<FunctionFacts> functions_;
  std::vector<TimelineRow>* rows_ = nullptr;
  std::vector<std::pair<HeldValues, HeldValues>> values_; ///< Of the open calls, by depth.
  size_t value_room_;
  trace::ValueText text_;
  size_t slowest_calls_ = 0;
  size_t marks_ = 0;
  size_t unusual_calls_ = 0;
  size_t bursts_ = 0;
  unsigned tick_bits_ = 0;
};

std::vector<trace::ThreadId> busiest_threads(const TraceView& view, size_t count) {
  const auto& all = view.catalog().threads;
  std::vector<trace::ThreadId> threads = view.threads();
  if (threads.size() <= count) return threads;
  std::ranges::stable_sort(threads, std::greater(), [&](auto id) { return all[id].calls; });
  threads.resize(count);
  std::ranges::stable_sort(threads, {}, [&](auto id) { return all[id].first_time; });
  return threads;
}

} // namespace

Timeline build_timeline(TraceView& view, const Profile& profile, const std::vector<Row>& rows,
                        const TimelineLimits& limits) {
  constexpr size_t most_rows = 1000;
  Timeline timeline;
  for (const trace::ThreadId thread : busiest_threads(view, limits.threads))
    timeline.threads.push_back({thread});
  timeline.dropped_threads = view.threads().size() - timeline.threads.size();
  timeline.threshold = choose_threshold(rows, limits.long_calls);
  timeline.most_rows = std::min(most_rows, limits.bursts / 2 / std::max<size_t>(timeline.threads.size(), 1));

  TimelineBuilder builder(view, profile, limits, timeline);
  Progress progress("Making the timeline", view.unfiltered_calls());
  for (ThreadTimeline& thread : timeline.threads) {
    builder.start_thread(thread);
    walk_thread(view, thread.thread, builder, {.progress = &progress});
  }
  std::erase_if(timeline.threads, [](const ThreadTimeline& thread) { return thread.rows.empty(); });
  return timeline;
}

} // namespace tracer::analysis
