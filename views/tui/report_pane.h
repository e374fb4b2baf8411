#pragma once

#include "views/tui/pane.h"

namespace tracer::views::tui {

using Columns = std::vector<const analysis::Metric*>;

/// A row for each function.
class ReportPane : public Pane {
public:
  ReportPane(Context& context, Columns columns, analysis::SortKeys keys);

  /// Moves to the row of `function`, if it has one.
  void select(trace::FunctionId function);

  void refresh() override;
  void handle(Action action) override;
  Line heading() const override;
  std::optional<trace::FunctionId> function() const override;

private:
  size_t size() const override { return rows_.size(); }
  Line row(size_t index) const override;
  bool is_match(size_t index) const override { return context_.search.matches(rows_[index].name); }

  const Columns& columns() const { return column_sets_.front(); }
  void sort_by_next_column();

  std::vector<Columns> column_sets_; ///< The first is shown.
  analysis::SortKeys keys_;
  std::vector<analysis::Row> rows_;
};

} // namespace tracer::views::tui
