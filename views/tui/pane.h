#pragma once

#include "views/tui/context.h"
#include "views/tui/keys.h"

namespace tracer::views::tui {

/// One view: a list of rows with a cursor.
class Pane {
public:
  explicit Pane(Context& context) : context_(context) {}
  virtual ~Pane() = default;

  /// Catches up with the profile and the filter.
  virtual void refresh() {}
  /// Whether it has reading to do before its rows are right. `work` does a fraction of a millisecond of it.
  virtual bool is_busy() const { return false; }
  virtual void work() {}

  /// Moves the cursor. A pane adds its own actions.
  virtual void handle(Action action);
  /// Moves to the nearest row that the search finds.
  virtual void find(bool forwards);

  virtual Line heading() const = 0;
  /// The rows around the cursor.
  std::vector<Line> visible_rows();
  /// Among the visible rows.
  virtual std::optional<size_t> selected_row() const;
  /// Under the cursor.
  virtual std::optional<trace::FunctionId> function() const { return {}; }
  /// For the status line.
  virtual std::string position() const;
  /// What to say there in place of the function's name, if anything.
  virtual std::string explanation() const { return {}; }

protected:
  virtual size_t size() const = 0;
  virtual Line row(size_t index) const = 0;
  /// Called before rows are asked for, if there are any.
  virtual void lay_out() {}
  virtual bool is_match(size_t index) const;

  /// To the next of `size` places, in a ring, that `matches`. Says so if there is none.
  std::optional<size_t> find_in_ring(size_t from, size_t size, bool forwards,
                                     const std::function<bool(size_t)>& matches);
  /// Puts the cursor on a row of a list that has changed, and keeps it where it was on the screen.
  void keep_cursor_at(size_t index);
  void jump_to(size_t index);
  /// The columns that are left for the last cell of `heading`.
  size_t room_after(const Line& heading) const;

  Context& context_;
  size_t cursor_ = 0;
  size_t top_ = 0;
};

} // namespace tracer::views::tui
