#pragma once

#include "analysis/call_window.h"
#include "views/tui/indentation.h"
#include "views/tui/pane.h"

namespace tracer::views::tui {

/// One thread's calls in the order that they started. It holds only those near the cursor, and is busy while
/// it reads others.
class CallsPane : public Pane {
public:
  using Pane::Pane;

  /// Goes to a call, in whichever thread.
  void select(const analysis::Call& call);

  void refresh() override;
  bool is_busy() const override { return reader_ || search_; }
  void work() override;
  void handle(Action action) override;
  void find(bool forwards) override;
  Line heading() const override;
  std::optional<trace::FunctionId> function() const override;
  std::string position() const override;
  std::string explanation() const override;

private:
  size_t size() const override { return window_.calls.size(); }
  Line row(size_t index) const override;
  void lay_out() override;

  const analysis::ListedCall* current() const { return cursor_ < size() ? &window_.calls[cursor_] : nullptr; }
  trace::ThreadId thread() const { return context_.view.threads()[thread_index_]; }

  /// Starts to read the calls around `place`, where the cursor will be.
  void go_to(analysis::CallPlace place, bool is_jump = true);
  void show_window();
  void start_search(bool forwards);
  void go_to_cause(const analysis::Call& call);
  void move_in_tree(Action action, const analysis::ListedCall& from);
  void change_folds(Action action, const analysis::ListedCall& listed);
  void add_call(Line& line, const analysis::ListedCall& listed) const;

  size_t thread_index_ = 0; ///< In the view's threads.
  analysis::CallChoice choice_;
  std::optional<std::string> filter_; ///< The one in `choice_`.
  analysis::CallWindow window_;
  Indentation indentation_;

  std::optional<analysis::WindowReader> reader_;
  analysis::CallPlace target_;
  bool is_jump_ = true;
  std::optional<analysis::CallSearch> search_;
};

} // namespace tracer::views::tui
