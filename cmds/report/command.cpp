#include "cmds/cli/command.h"
#include "analysis/blind_spots.h"
#include "analysis/caveats.h"
#include "cmds/report/gate.h"
#include "cmds/report/locks.h"
#include "utils/pager.h"
#include "utils/text.h"

#include <algorithm>

namespace tracer::cmds {
namespace {

bool is_time(const analysis::Metric* metric) {
  return metric && (metric->unit == analysis::Metric::Unit::nanoseconds || metric->needs_percentiles);
}

std::vector<analysis::Row> gather(analysis::TraceView& view, const ReportPlan& plan) {
  for (const auto& metrics : {plan.style.metrics, plan.sort_keys})
    for (const analysis::Metric* metric : metrics)
      if (is_time(metric)) view.require_times(fmt::format("the field '{}'", metric->name));
  auto rows = gather_rows(view, plan);
  print_warnings(view);
  return rows;
}

void print_footnotes(const analysis::TraceView& view, const std::vector<analysis::Row>& rows,
                     const views::ReportStyle& style, Output& out) {
  if (style.format != views::TableFormat::text) return;
  const bool shows_times = std::ranges::any_of(style.metrics, is_time);
  for (const std::string& notice :
       {analysis::partial_counts_notice(view.catalog()),
        analysis::culling_notice(view.catalog(), view.functions()), shows_times ? overhead_notice(rows) : "",
        analysis::futures_notice(view.catalog())})
    if (!notice.empty()) out.print("# {}\n", printable(notice));
  if (view.catalog().runs() > 1) out.print("# all {} runs together\n", view.catalog().runs());
}

/// So that traces with different numbers of runs can be compared.
std::vector<analysis::Row> gather_per_run(analysis::TraceView& view, const ReportPlan& plan) {
  std::vector<analysis::Row> rows = gather(view, plan);
  const size_t runs = view.catalog().runs();
  for (analysis::Row& row : rows) {
    for (uint64_t* sum :
         {&row.calls, &row.total_time, &row.self_time, &row.off_cpu_time, &row.polls, &row.busy_time})
      *sum = (*sum + runs / 2) / runs;
    if (row.overhead) *row.overhead /= runs;
  }
  return rows;
}

class Report : public cli::Command {
  void declare(cli::Options& options) override { declare_report_options(options, options_); }

  int run(const Display& terminal) override {
    const Display display{terminal.color, terminal.pager, options_.is_html};
    if (options_.locks) {
      report_locks(options_, display);
      return 0;
    }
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
    const auto base_rows = gather_per_run(base, plan);
    const auto other_rows = gather_per_run(*other, plan);
    const auto pairs = pair_rows(base_rows, other_rows, plan.sort_keys, options_.order);
    try {
      Pager pager(display);
      print_diff(base.catalog(), other->catalog(), pairs, plan.style, pager.out(), pager.color());
      if (const size_t a = base.catalog().runs(), b = other->catalog().runs();
          a + b > 2 && plan.style.format == views::TableFormat::text)
        pager.out().print("# per run: the averages of {} and of {}\n", format_count(a, "run"), b);
      pager.finish();
    } catch (const OutputClosed&) { // A regression must still set the exit status.
    }
    if (!plan.tolerance) return 0;
    check_for_regressions(base, *other, pairs, plan);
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
