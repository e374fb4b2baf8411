#pragma once

#include "views/tui/screen.h"

namespace tracer::views::tui {

// clang-format off
enum class Action : uint8_t {
  none,
  up, down, page_up, page_down, half_page_up, half_page_down, first, last, centre,
  toggle, fold, unfold, collapse, expand, collapse_all, expand_all,
  parent, longest_child, next_sibling, previous_sibling, cause_of_wait,
  graph, function, report, report_function, calls, slowest_call, info, next_view, previous_view, back,
  search, next_match, previous_match, filter, clear, sort, fields, next_thread, previous_thread,
  edit, redraw, help, quit,
};
// clang-format on

Action action_for(Key key);
/// Whether what it does depends on where the cursor is.
bool starts_from_cursor(Action action);

/// What `?` shows.
std::vector<Line> describe_keys();

} // namespace tracer::views::tui
