#include "cmds/report/options.h"

#include "analysis/periods.h"
#include "cmds/cli/command.h"
#include "cmds/shared/fields.h"
#include "utils/text.h"

#include <algorithm>
#include <charconv>

namespace tracer::cmds {
namespace {

using analysis::Grouping;
using analysis::Metric;

void set_diff_policy(ReportOptions& report, const std::string& text) {
  const std::vector<std::string> policies = {"abs", "no-abs", "percent", "no-percent", "full", "compact"};
  bool* const settings[] = {&report.order.absolute, &report.order.percent, &report.full_diff};
  for (const auto word : split(text, ',')) {
    const size_t policy = find_field(word, policies);
    *settings[policy / 2] = policy % 2 == 0;
  }
}

double parse_percent(std::string_view text) {
  const std::string_view digits = trim(text.substr(0, text.size() - 1));
  double percent = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), percent, std::chars_format::fixed);
  if (error != std::errc() || end != digits.end() || !(percent >= 0))
    fail("'{}' is not a percentage, such as 10% or 2.5%", text);
  return percent;
}

analysis::Tolerance parse_tolerance(const ReportOptions& report, const Metric* metric) {
  if (report.other_path.empty()) fail("it needs a trace to compare with: add --diff OTHER");
  if (!metric) fail("it watches the sorted column, which must not be the name");
  analysis::Tolerance tolerance;
  for (const std::string& typed : report.limits) {
    const std::string_view limit = trim(typed);
    if (limit.ends_with('%'))
      tolerance.percent = parse_percent(limit);
    else if (metric->unit == Metric::Unit::hundredths_of_percent)
      fail("for '{}', give the growth in per cent, as in 10%", metric->name);
    else if (metric->unit != Metric::Unit::nanoseconds)
      tolerance.amount = parse_count(limit);
    else if (limit.find_first_not_of("0123456789.") == std::string_view::npos)
      fail("'{0}' needs a unit, as in {0}% or {0}ms", limit);
    else
      tolerance.amount = parse_duration(limit);
  }
  return tolerance;
}

void declare_diff_options(cli::Options& options, ReportOptions& report) {
  using Column = analysis::DiffOrder::Column;
  options.section("Comparing");
  options.value("--diff", "OTHER", report.other_path, "Show what changed from this trace to the trace OTHER");
  const auto set_policy = [&report](const std::string& text) { set_diff_policy(report, text); };
  options.value("--diff-policy", "POLICY,...", set_policy,
                "abs or no-abs, no-percent or percent, compact or full");
  options.choice("--sort-column", "INDEX", report.order.column,
                 {{"0|base", Column::base}, {"1|other", Column::other}, {"2|diff", Column::change}},
                 "Sort by this trace, the other one, or the difference");
  options.value("--fail-above", "LIMIT", report.limits,
                "Exit with 1 if a row's sorted column grew by more than this, as in 10% or 5ms");
}

} // namespace

void declare_report_options(cli::Options& options, ReportOptions& report) {
  using views::TableFormat;
  options.value(
      "-f,--output-fields", "FIELD,...", report.fields,
      "The columns: total, self, call, avg, min, max, stdv, p50, p90, p99, self-avg and the like, off-cpu, "
      "overhead, size, period-avg and the like, jitter, busy, busy-max, polls, all or none");
  options.value("-s,--sort", "KEY,...", report.sort_keys,
                "Sort by these fields, or by name (default: total)");
  const auto average_total = [&report] { report.averaged = "total"; };
  const auto average_self = [&report] { report.averaged = "self"; };
  options.flag("--avg-total", average_total, "Show the average, least and greatest total time");
  options.flag("--avg-self", average_self, "Show the average, least and greatest self time");
  options.choice("--by", "WHAT", report.grouping,
                 {{"function|func", Grouping::function},
                  {"thread|task", Grouping::thread},
                  {"module", Grouping::module},
                  {"file|source", Grouping::file}},
                 "What each row stands for");
  const auto by_thread = [&report] { report.grouping = Grouping::thread; };
  options.flag("--task", by_thread, "The same as --by thread");
  options.flag("--locks", report.locks,
               "Rank the locks by waiting time, with hold times and the worst holder");
  using Format = std::pair<TableFormat, bool>;
  options.choice_for<Format>(
      "--format", "FORMAT",
      [&report](const Format& format) { std::tie(report.format, report.is_html) = format; },
      {{"text|normal", {TableFormat::text, false}},
       {"html", {TableFormat::text, true}},
       {"csv", {TableFormat::csv, false}},
       {"json", {TableFormat::json, false}}},
      "How to write the table");
  declare_reading_options(options, report.reading);
  declare_diff_options(options, report);
}

ReportPlan plan_report(const ReportOptions& report, bool has_times) {
  const bool is_diff = !report.other_path.empty();
  if (is_diff && report.grouping == Grouping::thread)
    throw cli::UsageError("--diff can't match the threads of two runs; compare by function, module or file");
  MetricNames names(report.grouping, has_times, report.averaged, report.reading.view.follows_futures);
  if (report.grouping == Grouping::function) names.add(analysis::period_metrics());
  ReportPlan plan;
  plan.reading = report.reading;
  analysis::NamingOptions& naming = plan.reading.view.naming;
  plan.style = {.format = report.format,
                .grouping = report.grouping,
                .metrics = cli::parse_option("-f", [&] { return names.fields(report.fields); }),
                .source_lines = naming.source_lines && report.grouping == Grouping::function && !is_diff,
                .full_diff = report.full_diff,
                .percent_diff = report.order.percent};
  naming.source_lines = plan.style.source_lines || report.grouping == Grouping::file;
  naming.across_builds = is_diff;
  plan.sort_keys = cli::parse_option("-s", [&] { return names.sort_keys(report.sort_keys); });
  for (const auto& metrics : {plan.style.metrics, plan.sort_keys})
    for (const Metric* metric : metrics) {
      plan.needs_percentiles |= metric && metric->needs_percentiles;
      for (const Metric& period : analysis::period_metrics()) plan.needs_periods |= metric == &period;
    }
  if (!report.limits.empty())
    plan.tolerance =
        cli::parse_option("--fail-above", [&] { return parse_tolerance(report, plan.sort_keys.front()); });
  return plan;
}

std::vector<analysis::Row> gather_rows(analysis::TraceView& view, const ReportPlan& plan) {
  auto rows = gather_statistics(view, plan.style.grouping, plan.needs_percentiles);
  if (plan.needs_periods) add_periods(view, rows);
  return rows;
}

} // namespace tracer::cmds
