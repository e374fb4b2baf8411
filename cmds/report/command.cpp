#include "cmds/cli/command.h"
#include "analysis/blind_spots.h"
#include "analysis/caveats.h"
#include "cmds/report/options.h"
#include "utils/pager.h"
#include "utils/text.h"

#include <algorithm>

namespace tracer::cmds {
namespace {

using analysis::RowPair;

bool is_time(const analysis::Metric* metric) {
  return metric && (metric->unit == analysis::Metric::Unit::nanoseconds || metric->needs_percentiles);
}

std::vector<analysis::Row> gather(analysis::TraceView& view, const ReportPlan& plan) {
  for (const auto& metrics : {plan.style.metrics, plan.sort_keys})
    for (const analysis::Metric* metric : metrics)
      if (is_time(metric)) view.require_times(fmt::format("the field '{}'", metric->name));
  auto rows = gather_statistics(view, plan.style.grouping, plan.needs_percentiles);
  print_warnings(view);
  return rows;
}

void print_footnotes(const analysis::TraceView& view, const std::vector<analysis::Row>& rows,
                     const views::ReportStyle& style, Output& out) {
  if (style.format != views::TableFormat::text) return;
  const bool shows_times = std::ranges::any_of(style.metrics, is_time);
  for (const std::string& notice :
       {analysis::partial_counts_notice(view.catalog()),
        analysis::culling_notice(view.catalog(), view.functions()), shows_times ? overhead_notice(rows) : ""})
    if (!notice.empty()) out.print("# {}\n", printable(notice));
}

/// Empty if there is no regression. Events don't count: when a thread is switched out is up to the kernel.
std::string describe_regressions(const std::vector<RowPair>& pairs, const ReportPlan& plan) {
  constexpr size_t most_listed = 10;
  const analysis::Metric& metric = *plan.sort_keys.front();
  std::string lines;
  size_t count = 0;
  for (const RowPair& pair : pairs) {
    const analysis::Change change = pair.change(metric);
    if (pair.either().is_event || !plan.tolerance->is_exceeded_by(change) || ++count > most_listed) continue;
    lines +=
        fmt::format("\n  {}: {} ({})", printable(pair.either().name),
                    views::format_change(change, metric, false), views::format_change(change, metric, true));
  }
  if (count == 0) return "";
  return fmt::format("{} in '{}' beyond --fail-above:{}", format_count(count, "regression"), metric.name,
                     lines);
}

class Report : public cli::Command {
  void declare(cli::Options& options) override { declare_report_options(options, options_); }

  int run(const Display& display) override {
    const auto view = open_trace(plan_report(options_).reading);
    const ReportPlan plan = plan_report(options_, view->catalog().has_times());
    if (!options_.other_path.empty()) return compare(*view, plan, display);
    auto rows = gather(*view, plan);
    sort_rows(rows, plan.sort_keys);
    Pager pager(display);
    print_report(rows, plan.style, pager.out(), pager.color());
    print_footnotes(*view, rows, plan.style, pager.out());
    pager.finish();
    return 0;
  }

  int compare(analysis::TraceView& base, const ReportPlan& plan, const Display& display) const {
    const auto other = open_trace({options_.other_path, plan.reading.view});
    const auto base_rows = gather(base, plan);
    const auto other_rows = gather(*other, plan);
    const auto pairs = pair_rows(base_rows, other_rows, plan.sort_keys, options_.order);
    try {
      Pager pager(display);
      print_diff(base.catalog(), other->catalog(), pairs, plan.style, pager.out(), pager.color());
      pager.finish();
    } catch (const OutputClosed&) { // A regression must still set the exit status.
    }
    if (!plan.tolerance) return 0;
    if (const std::string regressions = describe_regressions(pairs, plan); !regressions.empty())
      fail("{}", regressions);
    if (const auto reasons = analysis::find_blind_spots({base, base_rows}, {*other, other_rows});
        !reasons.empty())
      fail("--fail-above can't rule out a regression:\n  {}", join(reasons, "\n  "));
    return 0;
  }

  ReportOptions options_;
};

} // namespace

cli::CommandInfo report_command() {
  return {.name = "report",
          .summary = "Show time and calls by function, or compare two traces",
          .create = cli::create<Report>,
          .examples =
              "tracer report\ntracer report -s self -f +p50,p99\ntracer report --by module --format csv\n"
              "tracer report -d before.data --diff after.data --fail-above 10%"};
}

} // namespace tracer::cmds
