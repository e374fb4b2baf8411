#include "analysis/runs/verdict.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace tracer::analysis {
namespace {

/// The usual level of significance.
constexpr double false_alarm_rate = 0.05;

struct RowSamples {
  Samples values;
  Samples calls;
};

std::map<std::string, RowSamples> sample_rows(TraceView& view, const Metric& metric,
                                              const std::function<std::vector<Row>(TraceView&)>& gather) {
  std::map<std::string, RowSamples> found;
  const Samples zeros(view.catalog().runs());
  size_t run = 0;
  view.for_each_run([&] {
    for (const Row& row : gather(view)) {
      if (row.is_event) continue;
      RowSamples& samples = found.try_emplace(row.name, RowSamples{zeros, zeros}).first->second;
      samples.values[run] = static_cast<double>(metric.value(row).value_or(0));
      samples.calls[run] = static_cast<double>(row.calls);
    }
    run++;
  });
  return found;
}

} // namespace

Change Paired::change() const {
  return {std::llround(trimmed_mean(base)), std::llround(trimmed_mean(other))};
}

void Paired::add(const Paired& more, double factor) {
  for (const auto side : {&Paired::base, &Paired::other}) {
    (this->*side).resize(std::max((this->*side).size(), (more.*side).size()));
    for (size_t run = 0; run < (more.*side).size(); run++) (this->*side)[run] += factor * (more.*side)[run];
  }
}

Judge::Judge(const Tolerance& tolerance, size_t comparisons)
    : tolerance_(tolerance),
      most_chance_(false_alarm_rate / static_cast<double>(std::max<size_t>(comparisons, 1))) {}

bool Judge::is_beyond_limit(const Change& part, const Change& whole) const {
  return part.is_growth() && tolerance_.is_exceeded_by({whole.base, whole.base.value_or(0) + part.amount()});
}

bool Judge::is_regression(const Paired& part, const Change& whole, const std::function<Growth()>& describe) {
  if (!is_beyond_limit(part.change(), whole)) return false;
  // Runs that follow each other share the machine's state, so their spread understates the drift from one
  // recording to the next. The limit absorbs that only if growth must stand out from it too.
  const double allowed = std::max(static_cast<double>(whole.base.value_or(0)) * tolerance_.percent / 100,
                                  static_cast<double>(tolerance_.amount));
  Samples at_limit = part.base;
  for (double& sample : at_limit) sample += allowed;
  if (chance_of_growth(part.base, part.other) < most_chance_ &&
      chance_of_growth(at_limit, part.other) < false_alarm_rate)
    return true;
  if (!doubt_ || whole.amount() > doubt_->change.amount()) doubt_ = describe();
  return false;
}

Verdict Judge::conclude(std::vector<Growth> regressions) const {
  std::ranges::stable_sort(regressions, std::greater(),
                           [](const Growth& each) { return each.change.amount(); });
  return {std::move(regressions), doubt_};
}

std::vector<std::pair<size_t, size_t>> find_renames(const std::vector<Unmatched>& gone,
                                                    const std::vector<Unmatched>& added) {
  std::multimap<double, size_t> unpaired;
  for (const auto& [index, calls] : gone) unpaired.emplace(calls, index);
  std::vector<std::pair<size_t, size_t>> pairs;
  for (const auto& [index, calls] : added) {
    const auto first = unpaired.lower_bound(calls);
    if (first == unpaired.end() || first->first != calls) continue;
    pairs.emplace_back(first->second, index);
    unpaired.erase(first);
  }
  return pairs;
}

Verdict judge_rows(TraceView& base, TraceView& other, const Tolerance& tolerance, const Metric& metric,
                   const std::function<std::vector<Row>(TraceView&)>& gather) {
  const auto before = sample_rows(base, metric, gather);
  const auto after = sample_rows(other, metric, gather);
  std::vector<const Samples*> gone_values;
  std::vector<Unmatched> gone;
  for (const auto& [name, samples] : before) {
    if (after.contains(name)) continue;
    gone.push_back({gone_values.size(), trimmed_mean(samples.calls)});
    gone_values.push_back(&samples.values);
  }
  std::vector<std::pair<std::string, Paired>> rows;
  std::vector<Unmatched> added;
  for (const auto& [name, samples] : after) {
    const auto twin = before.find(name);
    if (twin == before.end()) added.push_back({rows.size(), trimmed_mean(samples.calls)});
    rows.push_back(
        {name,
         {twin == before.end() ? Samples(base.catalog().runs()) : twin->second.values, samples.values}});
  }
  // Rows have no order of their own, so the least is paired with the least.
  std::ranges::sort(gone, {}, [&](const Unmatched& row) { return trimmed_mean(*gone_values[row.index]); });
  std::ranges::sort(added, {},
                    [&](const Unmatched& row) { return trimmed_mean(rows[row.index].second.other); });
  for (const auto& [from, to] : find_renames(gone, added)) rows[to].second.base = *gone_values[from];

  Judge judge(tolerance, rows.size());
  std::vector<Growth> regressions;
  for (const auto& [name, values] : rows) {
    const Growth growth{name, values.change()};
    if (judge.is_regression(values, growth.change, [&] { return Growth(growth); }))
      regressions.push_back(growth);
  }
  return judge.conclude(std::move(regressions));
}

} // namespace tracer::analysis
