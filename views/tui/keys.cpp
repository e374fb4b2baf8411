#include "views/tui/keys.h"

#include <fmt/format.h>

#include <algorithm>

namespace tracer::views::tui {

Action action_for(Key pressed) {
  using enum Action;
  switch (pressed) {
  // clang-format off
  case key::up: case 'k': case key::control('p'): return up;
  case key::down: case 'j': case key::control('n'): return down;
  case key::page_up: case 'b': case key::control('b'): return page_up;
  case key::page_down: case ' ': case key::control('f'): return page_down;
  case key::control('u'): return half_page_up;
  case key::control('d'): case 'd': return half_page_down;
  case key::home: return first;
  case key::end: return last;
  case 'z': return centre;
  case key::enter: return toggle;
  case key::left: return fold;
  case key::right: return unfold;
  case 'c': return collapse;
  case 'e': return expand;
  case 'C': return collapse_all;
  case 'E': return expand_all;
  case 'u': return parent;
  case 'w': return cause_of_wait;
  case 'l': return longest_child;
  case 'n': return next_sibling;
  case 'p': return previous_sibling;
  case 'G': return graph;
  case 'g': return function;
  case 'R': return report;
  case 'r': return report_function;
  case 'T': return calls;
  case 'L': return slowest_call;
  case 'I': return info;
  case key::tab: return next_view;
  case key::back_tab: return previous_view;
  case key::backspace: return back;
  case '/': return search;
  case '>': case 'N': return next_match;
  case '<': case 'P': return previous_match;
  case '&': return filter;
  case key::escape: return clear;
  case 's': return sort;
  case 'f': return fields;
  case ']': return next_thread;
  case '[': return previous_thread;
  case 'O': case 'v': return edit;
  case key::control('l'): return redraw;
  case '?': case 'h': return help;
  case 'q': return quit;
  default: return none;
    // clang-format on
  }
}

bool starts_from_cursor(Action action) {
  using enum Action;
  constexpr Action others[] = {none,   quit,  redraw,    help,          graph,       report,
                               calls,  info,  next_view, previous_view, back,        search,
                               filter, clear, first,     last,          next_thread, previous_thread};
  return std::ranges::find(others, action) == std::end(others);
}

std::vector<Line> describe_keys() {
  constexpr std::pair<const char*, const char*> rows[] = {
      {"G  R  T  I", "the call graph, the report, the calls in time order, info"},
      {"Tab  Backspace", "the next view; back to the one before"},
      {"g", "this function's callers and callees"},
      {"r  L", "its row in the report; its slowest call"},
      {"O  v", "open its source in $EDITOR"},
      {"", ""},
      {"j  k  Up  Down", "move by a line; Home and End go all the way"},
      {"Space  b  ^D  ^U", "move by a page, or half of one; z centres the line"},
      {"u  l  n  p", "the caller; the longest callee; the next, previous sibling"},
      {"Enter  Left  Right", "fold or unfold"},
      {"c  e  C  E", "fold or unfold the callees; or everything beneath"},
      {"]  [", "the next or previous thread, in time order"},
      {"w", "from a wait to the call that held the lock, or woke it"},
      {"", ""},
      {"/", "search names, and in time order arguments and results too"},
      {"n  p  >  <", "the next or previous match"},
      {"&", "show only the functions that match"},
      {"Esc", "drop the search and the filter"},
      {"s  f", "sort by the next column; show other columns"},
      {"", ""},
      {"?  h  q", "this help; quit"},
  };
  std::vector<Line> lines;
  for (const auto& [keys, meaning] : rows)
    lines.push_back({{fmt::format(" {:<20}", keys), Style::accent}, {meaning}});
  return lines;
}

} // namespace tracer::views::tui
