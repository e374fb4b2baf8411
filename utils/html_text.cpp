#include "utils/html_text.h"

#include "utils/terminal.h"

#include <utility>

namespace tracer {

std::string HtmlText::convert(std::string_view text) {
  std::string html;
  for (const char character : text) {
    if (character == '\033' || !code_.empty()) {
      code_ += character;
      if (character == 'm') html += take_code();
    } else if (character == '&') {
      html += "&amp;";
    } else if (character == '<') {
      html += "&lt;";
    } else if (character == '>') {
      html += "&gt;";
    } else {
      html += character;
    }
  }
  return html;
}

std::string HtmlText::take_code() {
  constexpr std::pair<std::string_view, std::string_view> styles[] = {
      {ansi::bold, "font-weight:bold"}, {ansi::red, "color:red"},         {ansi::green, "color:green"},
      {ansi::yellow, "color:yellow"},   {ansi::blue, "color:dodgerblue"}, {ansi::magenta, "color:magenta"},
      {ansi::cyan, "color:cyan"},       {ansi::gray, "color:gray"}};
  const std::string code = std::exchange(code_, {});
  for (const auto& [known, style] : styles) {
    if (code != known) continue;
    open_spans_++;
    return fmt::format("<span style='{}'>", style);
  }
  return close_spans();
}

std::string HtmlText::close_spans() {
  std::string html;
  for (; open_spans_ > 0; open_spans_--) html += "</span>";
  return html;
}

} // namespace tracer
