#include "views/tui/info_lines.h"

#include "utils/text.h"
#include "views/text/info.h"

#include <algorithm>

namespace tracer::views::tui {
namespace {

void add_wrapped(std::vector<Line>& lines, std::string_view text, Style style, size_t width) {
  for (std::string margin = " ";; margin = "     ") {
    const size_t room = std::max(width, 2 * margin.size() + 10) - margin.size();
    size_t end = text.size();
    if (end > room) {
      const size_t space = text.rfind(' ', room);
      end = space == std::string_view::npos || space < room / 2 ? room : space;
    }
    while (end > 1 && end < text.size() && (text[end] & 0xc0) == 0x80) --end; // Inside a character.
    lines.push_back({{margin + std::string(text.substr(0, end)), style}});
    text = trim(text.substr(end));
    if (text.empty()) return;
  }
}

} // namespace

std::vector<Line> describe_trace(const analysis::TraceView& view, const std::vector<std::string>& deadlocks,
                                 const std::vector<std::string>& warnings, size_t width) {
  std::vector<Line> lines;
  for (const std::string& deadlock : deadlocks)
    for (const std::string_view line : split(deadlock, '\n')) add_wrapped(lines, line, Style::hot, width);
  for (const std::string& warning : warnings) add_wrapped(lines, "warning: " + warning, Style::warm, width);
  std::string text;
  Output out(text);
  print_info(view, out);
  print_tasks(view, out);
  out.flush();
  for (std::string_view line : split(text, '\n')) {
    if (line.starts_with('#')) line.remove_prefix(line.starts_with("# ") ? 2 : 1);
    add_wrapped(lines, line, Style::plain, width);
  }
  return lines;
}

} // namespace tracer::views::tui
