// The output of `tracer report`.
#pragma once

#include "analysis/diff.h"
#include "views/text/record_writer.h"

namespace tracer::views {

struct ReportStyle {
  TableFormat format = TableFormat::text;
  analysis::Grouping grouping = analysis::Grouping::function;
  std::vector<const analysis::Metric*> metrics;
  bool source_lines = false;
  bool full_diff = false; ///< Both values, beside their difference.
  bool percent_diff = false;
};

void print_report(const std::vector<analysis::Row>& rows, const ReportStyle& style, Output& out, bool color);

void print_diff(const trace::Catalog& base, const trace::Catalog& other,
                const std::vector<analysis::RowPair>& pairs, const ReportStyle& style, Output& out,
                bool color);

/// `+1.250 ms`, `-3` or `+12.50%`.
std::string format_change(const analysis::Change& change, const analysis::Metric& metric, bool percent);

} // namespace tracer::views
