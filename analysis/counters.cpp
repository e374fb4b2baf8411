#include "analysis/counters.h"

#include <algorithm>
#include <charconv>

namespace tracer::analysis {
namespace {

std::optional<CounterStep> parse_setting(const Call& call, std::string_view text) {
  int64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return {};
  return CounterStep{call.start, call.start, 1, value, value, value};
}

/// Returns whether that made another step.
bool append_step(std::vector<CounterStep>& steps, const CounterStep& next, unsigned tick_bits) {
  if (steps.empty() || (steps.back().start ^ next.start) >> tick_bits != 0) {
    steps.push_back(next);
    return true;
  }
  CounterStep& step = steps.back();
  step = {.start = std::min(step.start, next.start),
          .end = std::max(step.end, next.end),
          .settings = step.settings + next.settings,
          .value = next.end >= step.end ? next.value : step.value,
          .least = std::min(step.least, next.least),
          .most = std::max(step.most, next.most)};
  return false;
}

struct ArgumentVisitor {
  void enter(const Call&) {}
  void leave(const Call&) {}
  void arguments(const Call& call, std::string_view text) const { take(call, text); }

  std::function<void(const Call&, std::string_view)> take;
};

} // namespace

CounterPlotter::CounterPlotter(const TraceView& view, size_t most_counters, size_t most_steps)
    : view_(view), canonical_ids_(canonical_ids(view)), most_counters_(most_counters),
      most_steps_(std::max(most_steps, 2 * most_counters)) {}

CounterPlotter::Plot* CounterPlotter::plot_of(const Call& call) {
  const std::pair key(view_.catalog().threads[call.thread].pid, canonical_ids_[call.function]);
  if (const auto found = plots_.find(key); found != plots_.end()) return &found->second;
  if (plots_.size() < most_counters_) return &(plots_[key] = Plot{{key.second, key.first}});
  ++dropped_settings_;
  return nullptr;
}

void CounterPlotter::add(const Call& call, std::string_view text) {
  const auto setting = parse_setting(call, text);
  Plot* plot = setting ? plot_of(call) : nullptr;
  if (plot) steps_ += append_step(plot->steps, *setting, plot->tick_bits);
  if (steps_ > 2 * most_steps_) make_room();
}

void CounterPlotter::add_earlier(const Call& call, std::string_view text) {
  const auto setting = parse_setting(call, text);
  Plot* plot = setting ? plot_of(call) : nullptr;
  if (plot && (!plot->earlier || plot->earlier->end <= setting->end)) plot->earlier = setting;
}

void CounterPlotter::add_earlier_values(TraceView& view) {
  const auto& functions = view.catalog().functions;
  if (std::ranges::count(functions, trace::PseudoKind::counter, &trace::FunctionInfo::pseudo) == 0) return;
  ArgumentVisitor visitor{[&](const Call& call, std::string_view text) {
    if (is_counter(call.function)) add_earlier(call, text);
  }};
  for (const trace::ThreadId thread : view.threads()) {
    const auto reader = view.read_before_range(thread);
    if (!reader) return;
    CallStack stack(view.catalog(), thread);
    for (auto events = reader->next(); !events.empty(); events = reader->next())
      stack.feed(events, *reader, visitor);
  }
}

void CounterPlotter::coalesce(Plot& plot) {
  std::ranges::stable_sort(plot.steps, {}, &CounterStep::start);
  steps_ -= plot.steps.size();
  std::vector<CounterStep> fewer;
  for (const CounterStep& step : plot.steps) steps_ += append_step(fewer, step, plot.tick_bits);
  plot.steps = std::move(fewer);
}

/// Only the busiest counters lose detail. The longest tick leaves a counter two steps at most, so this ends.
void CounterPlotter::make_room() {
  while (steps_ > most_steps_) {
    Plot& busiest = std::ranges::max_element(plots_, {}, [](const auto& entry) {
                      return entry.second.steps.size();
                    })->second;
    busiest.tick_bits = std::min(busiest.tick_bits + 1, 63U);
    coalesce(busiest);
  }
}

Counters CounterPlotter::take() {
  for (auto& [key, plot] : plots_) coalesce(plot);
  make_room();
  Counters counters{.plots = {}, .dropped_settings = dropped_settings_};
  for (auto& [key, plot] : plots_) {
    if (plot.earlier) plot.steps.insert(plot.steps.begin(), *plot.earlier);
    for (const CounterStep& step : plot.steps) counters.merged_settings += step.settings - 1;
    counters.plots.push_back({plot.function, plot.pid, std::move(plot.steps)});
  }
  return counters;
}

} // namespace tracer::analysis
