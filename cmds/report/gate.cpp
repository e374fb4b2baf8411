#include "cmds/report/gate.h"

#include "analysis/runs/verdict.h"
#include "utils/terminal.h"
#include "utils/text.h"

#include <algorithm>

namespace tracer::cmds {
namespace {

using analysis::Growth;
using analysis::Verdict;

/// Events don't count: when a thread is switched out is up to the kernel.
Verdict judge_single_runs(const std::vector<analysis::RowPair>& pairs, const ReportPlan& plan) {
  Verdict verdict;
  for (const analysis::RowPair& pair : pairs) {
    const analysis::Change change = pair.change(*plan.sort_keys.front());
    if (!pair.either().is_event && plan.tolerance->is_exceeded_by(change))
      verdict.regressions.push_back({pair.either().name, change});
  }
  return verdict;
}

std::string describe_growth(const Growth& growth, const analysis::Metric& metric) {
  return fmt::format("{}: {} ({}){}{}", printable(growth.place),
                     views::format_change(growth.change, metric, false),
                     views::format_change(growth.change, metric, true), growth.remark.empty() ? "" : " ",
                     printable(growth.remark));
}

/// `basis` follows the metric's name.
void announce(const Verdict& verdict, const analysis::Metric& metric, std::string_view basis) {
  constexpr size_t most_listed = 10;
  const std::span<const Growth> all = verdict.regressions;
  std::string lines;
  for (const Growth& growth : all.first(std::min(all.size(), most_listed)))
    lines += "\n  " + describe_growth(growth, metric);
  if (!all.empty())
    fail("{} in '{}'{} beyond --fail-above:{}", format_count(all.size(), "regression"), metric.name, basis,
         lines);
  if (verdict.doubt)
    note("this growth is beyond --fail-above, but within the spread of the runs. More runs would tell:\n  {}",
         describe_growth(*verdict.doubt, metric));
}

void warn_without_schedule(const trace::Catalog& catalog) {
  if (std::ranges::count(catalog.left_out, "schedule events", &trace::LeftOut::kind) > 0)
    warn("{} lacks schedule events, so time off the CPU counts as time on it. `tracer info` says why",
         catalog.name);
}

} // namespace

void check_for_regressions(analysis::TraceView& base, analysis::TraceView& other,
                           const std::vector<analysis::RowPair>& pairs, const ReportPlan& plan) {
  const analysis::Metric& metric = *plan.sort_keys.front();
  const size_t repeated = (base.catalog().runs() > 1) + (other.catalog().runs() > 1);
  if (repeated == 0) announce(judge_single_runs(pairs, plan), metric, "");
  if (repeated < 2) return; // One alone is a blind spot.
  if (plan.style.grouping != analysis::Grouping::function ||
      (metric.name != "total" && metric.name != "self")) {
    const auto gather = [&plan](analysis::TraceView& view) { return gather_rows(view, plan); };
    return announce(judge_rows(base, other, *plan.tolerance, metric, gather), metric, " per run");
  }
  warn_without_schedule(base.catalog());
  warn_without_schedule(other.catalog());
  announce(judge_paths(base, other, *plan.tolerance, metric.name == "self"), metric, " on the CPU per run");
}

} // namespace tracer::cmds
