#include "analysis/metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tracer::analysis {
namespace {

using Value = std::optional<uint64_t>;
using Times = Distribution Row::*;
using enum Metric::Unit;

template <auto member>
Value field(const Row& row) {
  return row.*member;
}

/// Nothing for a function whose exits are all unknown, since zero would read as a measurement.
template <auto member>
Value time_sum(const Row& row) {
  return row.samples == 0 && row.total_time == 0 ? Value() : row.*member;
}

template <Times times>
uint64_t count_of(const Row& row) {
  return times == &Row::period ? row.periods : row.samples;
}

template <Times times>
Value average(const Row& row) {
  return count_of<times>(row) == 0 ? Value() : (row.*times).sum / count_of<times>(row);
}

template <Times times, auto end>
Value extreme(const Row& row) {
  return count_of<times>(row) == 0 ? Value() : row.*times.*end;
}

template <Times times, unsigned percent>
Value percentile(const Row& row) {
  const Distribution& all = row.*times;
  return count_of<times>(row) == 0 ? Value()
                                   : std::clamp(all.histogram.percentile(percent), all.min, all.max);
}

/// The standard deviation: in nanoseconds, or relative to the mean.
template <Times times, Metric::Unit unit = hundredths_of_percent>
Value deviation(const Row& row) {
  const Distribution& all = row.*times;
  const auto samples = static_cast<double>(count_of<times>(row));
  if (samples == 0 || all.min == all.max) return samples == 0 ? Value() : 0;
  const double mean = static_cast<double>(all.sum) / samples;
  const double spread = std::sqrt(std::max(all.sum_of_squares / samples - mean * mean, 0.0));
  return std::llround(unit == nanoseconds ? spread : 10'000 * spread / mean);
}

Value code_size(const Row& row) { return row.code_size == 0 ? Value() : row.code_size; }

/// A plain call is within a poll, so it keeps its future busy throughout.
template <auto of_futures, Value (*of_calls)(const Row&)>
Value busy(const Row& row) {
  return row.polls > 0 ? row.*of_futures : row.is_await ? Value() : of_calls(row);
}

Value polls(const Row& row) { return row.polls == 0 ? Value() : row.polls; }

constexpr Metric common_metrics[] = {
    {"total", "Total time", "total_ns", nanoseconds, time_sum<&Row::total_time>},
    {"total-avg", "Total avg", "total_avg_ns", nanoseconds, average<&Row::total>},
    {"total-min", "Total min", "total_min_ns", nanoseconds, extreme<&Row::total, &Distribution::min>},
    {"total-max", "Total max", "total_max_ns", nanoseconds, extreme<&Row::total, &Distribution::max>},
    {"total-stdv", "Total stdv", "total_stdv_percent", hundredths_of_percent, deviation<&Row::total>, true},
    {"total-p50", "Total p50", "total_p50_ns", nanoseconds, percentile<&Row::total, 50>, true},
    {"total-p90", "Total p90", "total_p90_ns", nanoseconds, percentile<&Row::total, 90>, true},
    {"total-p99", "Total p99", "total_p99_ns", nanoseconds, percentile<&Row::total, 99>, true},
    {"self", "Self time", "self_ns", nanoseconds, time_sum<&Row::self_time>},
    {"self-avg", "Self avg", "self_avg_ns", nanoseconds, average<&Row::self>},
    {"self-min", "Self min", "self_min_ns", nanoseconds, extreme<&Row::self, &Distribution::min>},
    {"self-max", "Self max", "self_max_ns", nanoseconds, extreme<&Row::self, &Distribution::max>},
    {"self-stdv", "Self stdv", "self_stdv_percent", hundredths_of_percent, deviation<&Row::self>, true},
    {"self-p50", "Self p50", "self_p50_ns", nanoseconds, percentile<&Row::self, 50>, true},
    {"self-p90", "Self p90", "self_p90_ns", nanoseconds, percentile<&Row::self, 90>, true},
    {"self-p99", "Self p99", "self_p99_ns", nanoseconds, percentile<&Row::self, 99>, true},
    {"off-cpu", "Off CPU", "off_cpu_ns", nanoseconds, time_sum<&Row::off_cpu_time>},
    {"overhead", "Overhead", "overhead_ns", nanoseconds, field<&Row::overhead>},
};
constexpr Metric async_metrics[] = {
    {"busy", "Busy time", "busy_ns", nanoseconds, busy<&Row::busy_time, time_sum<&Row::total_time>>},
    {"busy-max", "Busy max", "busy_max_ns", nanoseconds,
     busy<&Row::busy_max, extreme<&Row::total, &Distribution::max>>},
    {"polls", "Polls", "polls", count, polls},
};
constexpr Metric code_metrics[] = {{"call", "Calls", "calls", count, field<&Row::calls>},
                                   {"size", "Size", "size", count, code_size}};
constexpr Metric metrics_of_periods[] = {
    {"period-avg", "Period avg", "period_avg_ns", nanoseconds, average<&Row::period>},
    {"period-min", "Period min", "period_min_ns", nanoseconds, extreme<&Row::period, &Distribution::min>},
    {"period-max", "Period max", "period_max_ns", nanoseconds, extreme<&Row::period, &Distribution::max>},
    {"period-p50", "Period p50", "period_p50_ns", nanoseconds, percentile<&Row::period, 50>},
    {"period-p90", "Period p90", "period_p90_ns", nanoseconds, percentile<&Row::period, 90>},
    {"period-p99", "Period p99", "period_p99_ns", nanoseconds, percentile<&Row::period, 99>},
    {"jitter", "Jitter", "jitter_ns", nanoseconds, deviation<&Row::period, nanoseconds>},
};
constexpr Metric thread_metrics[] = {{"tid", "TID", "tid", id, field<&Row::tid>},
                                     {"func", "Num funcs", "calls", count, field<&Row::calls>}};

} // namespace

std::string Metric::digits(std::optional<uint64_t> amount) const {
  if (!amount) return "";
  return unit == hundredths_of_percent ? fmt::format("{}.{:02}", *amount / 100, *amount % 100)
                                       : std::to_string(*amount);
}

std::vector<const Metric*> metrics_for(Grouping grouping, bool is_async) {
  std::vector<const Metric*> metrics;
  for (const Metric& metric : common_metrics) metrics.push_back(&metric);
  if (is_async)
    for (const Metric& metric : async_metrics) metrics.push_back(&metric);
  for (const Metric& metric : grouping == Grouping::thread ? thread_metrics : code_metrics)
    metrics.push_back(&metric);
  return metrics;
}

std::span<const Metric> period_metrics() { return metrics_of_periods; }

void sort_rows(std::vector<Row>& rows, const SortKeys& keys) {
  const auto comes_before = [&](const Row& a, const Row& b) {
    for (const Metric* key : keys) {
      if (!key && a.name != b.name) break;
      if (!key || key->value(a) == key->value(b)) continue;
      return (key->value(a) > key->value(b)) != (key->unit == id);
    }
    return std::tie(a.name, a.source_line, a.tid) < std::tie(b.name, b.source_line, b.tid);
  };
  // Rows are large, and the first key nearly always decides.
  const Metric* first = keys.empty() || !keys.front() || keys.front()->unit == id ? nullptr : keys.front();
  std::vector<std::pair<Value, Row*>> order;
  order.reserve(rows.size());
  for (Row& row : rows) order.emplace_back(first ? first->value(row) : Value(), &row);
  std::ranges::sort(order, [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : comes_before(*a.second, *b.second);
  });
  std::vector<Row> sorted;
  sorted.reserve(rows.size());
  for (const auto& [value, row] : order) sorted.push_back(std::move(*row));
  rows = std::move(sorted);
}

} // namespace tracer::analysis
