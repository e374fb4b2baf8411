// What the panes share.
#pragma once

#include "analysis/metrics.h"
#include "analysis/profile.h"
#include "views/common/deaths.h"
#include "views/common/wait_text.h"
#include "views/tui/line.h"

#include <fmt/format.h>

#include <utility>

namespace tracer::views::tui {

/// Finds a text anywhere in another, and ignores case unless it has a capital. An empty one finds nothing.
class Matcher {
public:
  Matcher() = default;
  explicit Matcher(std::string text);

  const std::string& text() const { return text_; }
  explicit operator bool() const { return !text_.empty(); }
  size_t find(std::string_view in) const;
  bool matches(std::string_view in) const { return find(in) != std::string_view::npos; }
  /// By id.
  std::vector<bool> matching_functions(const analysis::Functions& functions) const;

private:
  std::string text_;
  bool ignores_case_ = true;
};

struct Glyphs {
  std::string_view folded, unfolded, trunk, branch, last_branch, sorted, separator;
  std::string_view eighths[8]; ///< Of a bar's cell, from one up.
};

struct Context {
  Context(analysis::TraceView& trace, bool has_unicode);

  /// Adds text from the trace, with what the search finds in it picked out.
  void add_text(Line& line, std::string_view text, Style style) const;
  void add_name(Line& line, trace::FunctionId function) const;
  /// ` 45.2%`, and a bar if the screen is wide enough. `share_heading` is as wide.
  void add_share(Line& line, uint64_t part, uint64_t whole) const;
  std::string share_heading() const;
  std::string bar(double share, size_t cells) const;
  /// With the space before it, as has `count_cell`. Blank in a trace without times.
  Span duration_cell(std::optional<uint64_t> nanoseconds) const;
  Span column_heading(std::string_view text, bool is_sorted) const;

  bool is_wide() const { return width >= 100; }

  analysis::TraceView& view;
  analysis::Profile profile;
  Deaths deaths;
  analysis::WaitFinder waits{view};
  std::vector<std::string> deadlocks = describe_deadlocks(view);
  const Glyphs& glyphs;
  size_t width = 0;
  size_t height = 1; ///< Of a pane.
  Matcher search;
  Matcher filter;
  std::string message; ///< For the status line, until the next key.
};

Span count_cell(std::optional<uint64_t> count);

} // namespace tracer::views::tui
