#include "views/tui/context.h"

#include "utils/text.h"
#include "utils/units.h"
#include "views/common/labels.h"

#include <algorithm>

namespace tracer::views::tui {
namespace {

constexpr Glyphs unicode_glyphs = {"▸ ", "▾ ", "│ ",  "├ ",
                                   "└ ", "▼",  " · ", {"▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"}};
constexpr Glyphs ascii_glyphs = {"+ ", "- ", "| ",  "| ",
                                 "` ", "*",  " | ", {" ", " ", " ", "#", "#", "#", "#", "#"}};

constexpr size_t cell_width = 12;

constexpr size_t share_bar_cells = 10;

} // namespace

Matcher::Matcher(std::string text) : text_(std::move(text)), ignores_case_(text_ == lowercase(text_)) {}

size_t Matcher::find(std::string_view in) const {
  if (text_.empty()) return std::string_view::npos;
  return ignores_case_ ? lowercase(in).find(text_) : in.find(text_);
}

std::vector<bool> Matcher::matching_functions(const analysis::Functions& functions) const {
  std::vector<bool> matching(functions.size());
  for (trace::FunctionId id = 0; id < functions.size(); ++id) matching[id] = matches(functions.name(id));
  return matching;
}

Context::Context(analysis::TraceView& trace, bool has_unicode)
    : view(trace), profile(trace), deaths(trace), glyphs(has_unicode ? unicode_glyphs : ascii_glyphs) {}

void Context::add_text(Line& line, std::string_view text, Style style) const {
  if (const size_t at = search.find(text); at != std::string_view::npos) {
    line.push_back({std::string(text.substr(0, at)), style});
    line.push_back({std::string(text.substr(at, search.text().size())), Style::match});
    text.remove_prefix(at + search.text().size());
  }
  line.push_back({std::string(text), style});
}

void Context::add_name(Line& line, trace::FunctionId function) const {
  size_t room = width - std::min(width, std::string_view("..()").size());
  for (const Span& span : line) room -= std::min(room, count_characters(span.text));
  const std::string label = function_label(view, function);
  const std::string_view shown = drop_outer_scopes(label, label.size() <= room + 2 ? label.size() : room);
  if (shown.size() < label.size()) line.push_back({"..", Style::faint});
  const Style style = is_wait_or_gap(view.functions().info(function).pseudo)                ? Style::warm
                      : view.functions().is_event(function)                                 ? Style::accent
                      : view.functions().info(function).kind >= trace::FunctionKind::kernel ? Style::faint
                                                                                            : Style::plain;
  add_text(line, shown, style);
}

void Context::add_share(Line& line, uint64_t part, uint64_t whole) const {
  if (whole == 0) return line.push_back({std::string(share_heading().size(), ' ')});
  const double share = static_cast<double>(part) / static_cast<double>(whole);
  const Style style = share >= 0.5    ? Style::hot
                      : share >= 0.1  ? Style::warm
                      : share >= 0.01 ? Style::plain
                                      : Style::faint;
  line.push_back({fmt::format(" {:5.1f}%", 100 * share), style});
  if (is_wide()) line.push_back({' ' + bar(share, share_bar_cells), Style::bar});
}

std::string Context::share_heading() const {
  return "  Share" + std::string(is_wide() ? 1 + share_bar_cells : 0, ' ');
}

std::string Context::bar(double share, size_t cells) const {
  auto eighths = static_cast<size_t>(std::clamp(share, 0.0, 1.0) * static_cast<double>(8 * cells));
  std::string text;
  for (size_t cell = 0; cell < cells; ++cell) {
    const size_t filled = std::min<size_t>(eighths, 8);
    text += filled == 0 ? " " : glyphs.eighths[filled - 1];
    eighths -= filled;
  }
  return text;
}

Span Context::column_heading(std::string_view text, bool is_sorted) const {
  return {fmt::format("{:>{}}", fmt::format("{}{}", is_sorted ? glyphs.sorted : "", text), cell_width),
          Style::strong};
}

Span Context::duration_cell(std::optional<uint64_t> nanoseconds) const {
  std::string text(cell_width, ' ');
  if (nanoseconds && view.catalog().has_times())
    write_duration_column(&text[cell_width - duration_column_width], *nanoseconds);
  return {text};
}

Span count_cell(std::optional<uint64_t> count) {
  return {fmt::format(" {:>{}}", count ? format_count(*count) : "", cell_width - 1)};
}

} // namespace tracer::views::tui
