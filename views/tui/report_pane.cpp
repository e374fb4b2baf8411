#include "views/tui/report_pane.h"

#include <algorithm>

namespace tracer::views::tui {
namespace {

using analysis::Metric;

Columns columns_named(std::initializer_list<std::string_view> names) {
  const Columns all = metrics_for(analysis::Grouping::function);
  Columns columns;
  for (const std::string_view name : names) columns.push_back(*std::ranges::find(all, name, &Metric::name));
  return columns;
}

} // namespace

ReportPane::ReportPane(Context& context, Columns columns, analysis::SortKeys keys)
    : Pane(context), column_sets_{std::move(columns), columns_named({"total-avg", "total-min", "total-max"}),
                                  columns_named({"total-p50", "total-p90", "total-p99"}),
                                  columns_named({"self-avg", "self-max", "off-cpu"})},
      keys_(std::move(keys)) {}

void ReportPane::select(trace::FunctionId function) {
  const auto found =
      std::ranges::find(rows_, context_.profile.canonical_id(function), &analysis::Row::function);
  if (found != rows_.end()) jump_to(static_cast<size_t>(found - rows_.begin()));
}

void ReportPane::refresh() {
  const auto selected = cursor_ > 0 ? function() : std::nullopt;
  rows_ = context_.profile.rows();
  if (context_.filter)
    std::erase_if(rows_, [&](const auto& row) { return !context_.filter.matches(row.name); });
  sort_rows(rows_, keys_);
  cursor_ = 0;
  if (selected) select(*selected);
}

void ReportPane::handle(Action action) {
  if (action == Action::sort)
    sort_by_next_column();
  else if (action == Action::fields)
    std::rotate(column_sets_.begin(), column_sets_.begin() + 1, column_sets_.end());
  else
    Pane::handle(action);
}

/// The name comes after the last column.
void ReportPane::sort_by_next_column() {
  const auto current = std::ranges::find(columns(), keys_.front());
  const auto next = current == columns().end() ? columns().begin() : current + 1;
  keys_ = {next == columns().end() ? nullptr : *next};
  sort_rows(rows_, keys_);
  cursor_ = 0;
}

Line ReportPane::heading() const {
  Line line = {{context_.share_heading(), Style::strong}};
  for (const Metric* metric : columns())
    line.push_back(context_.column_heading(metric->heading, metric == keys_.front()));
  line.push_back({fmt::format(" {}Function", keys_.front() ? " " : context_.glyphs.sorted), Style::strong});
  return line;
}

Line ReportPane::row(size_t index) const {
  const analysis::Row& row = rows_[index];
  const bool by_self_time = keys_.front() && keys_.front()->name.starts_with("self");
  Line line;
  context_.add_share(line, by_self_time ? row.self_time : row.total_time,
                     context_.profile.graph()[analysis::CallGraph::root].total_time);
  for (const Metric* metric : columns()) {
    const auto value = metric->value(row);
    if (metric->unit == Metric::Unit::hundredths_of_percent && value)
      line.push_back({fmt::format(" {:>{}}%", metric->digits(value), cell_width - 2)});
    else
      line.push_back(metric->unit == Metric::Unit::nanoseconds ? context_.duration_cell(value)
                                                               : count_cell(value));
  }
  line.push_back({"  "});
  context_.add_name(line, row.function);
  return line;
}

std::optional<trace::FunctionId> ReportPane::function() const {
  if (cursor_ >= rows_.size()) return {};
  return rows_[cursor_].function;
}

} // namespace tracer::views::tui
