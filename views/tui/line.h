// A line of styled text, as the panes make it and the screen draws it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tracer::views::tui {

enum class Style : uint8_t { plain, faint, strong, accent, warm, hot, value, match, bar, chosen_tab };

struct Span {
  std::string text; ///< The screen makes it printable, so it may come from the traced program.
  Style style = Style::plain;
};

using Line = std::vector<Span>;

} // namespace tracer::views::tui
