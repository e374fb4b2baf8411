#pragma once

#include "views/tui/pane.h"

namespace tracer::views::tui {

/// Lines that only scroll.
class TextPane : public Pane {
public:
  /// `make` is asked again on each refresh, as when the width changes.
  TextPane(Context& context, std::string title, std::function<std::vector<Line>()> make)
      : Pane(context), title_(std::move(title)), make_(std::move(make)) {}

  void refresh() override { lines_ = make_(); }

  void handle(Action action) override {
    cursor_ = action == Action::down ? top_ + context_.height - 1 : top_;
    Pane::handle(action);
  }

  Line heading() const override { return {{' ' + title_, Style::strong}}; }
  std::optional<size_t> selected_row() const override { return {}; }
  std::string position() const override { return top_ + context_.height < size() ? "more below" : ""; }

private:
  size_t size() const override { return lines_.size(); }

  Line row(size_t index) const override {
    Line line;
    for (const Span& span : lines_[index]) context_.add_text(line, span.text, span.style);
    return line;
  }

  std::string title_;
  std::function<std::vector<Line>()> make_;
  std::vector<Line> lines_;
};

} // namespace tracer::views::tui
