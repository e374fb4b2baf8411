#pragma once

#include "cmds/shared/reading.h"
#include "views/text/report.h"

namespace tracer::cmds {

/// The options of `report` as typed. What a field's name means depends on several of them.
struct ReportOptions {
  ReadingOptions reading;
  analysis::Grouping grouping = analysis::Grouping::function;
  views::TableFormat format = views::TableFormat::text;
  bool is_html = false;
  std::optional<std::string> fields;
  std::optional<std::string> sort_keys;
  std::string averaged; ///< "total" after --avg-total, "self" after --avg-self.
  std::string other_path;
  analysis::DiffOrder order;
  bool full_diff = false;
  bool locks = false;
  std::vector<std::string> limits; ///< From --fail-above.
};

/// The same, checked.
struct ReportPlan {
  ReadingOptions reading;
  views::ReportStyle style;
  analysis::SortKeys sort_keys;
  bool needs_percentiles = false;
  bool needs_periods = false;
  std::optional<analysis::Tolerance> tolerance;
};

void declare_report_options(cli::Options& options, ReportOptions& report);

/// Throws a `cli::UsageError` if they make no sense. Without times, the default is to show and sort by calls.
ReportPlan plan_report(const ReportOptions& report, bool has_times = true);

/// Reads the whole view, for all that the plan shows or sorts by.
std::vector<analysis::Row> gather_rows(analysis::TraceView& view, const ReportPlan& plan);

} // namespace tracer::cmds
