#pragma once

#include "views/tui/line.h"

#include <fmt/format.h>

#include <algorithm>

namespace tracer::views::tui {

/// Which depths of a tree have room on the screen. It slides sideways to follow the cursor.
class Indentation {
public:
  /// `room` is in columns, for indentation and names together.
  void follow(uint32_t cursor, size_t room) {
    constexpr size_t name_room = 16;
    levels_ = static_cast<uint32_t>(std::max(room, name_room + 8) - name_room) / 2;
    const auto first_for = [&](uint32_t level) { return cursor - std::min(cursor, level); };
    first_ = std::clamp(first_, first_for(levels_ - 1), first_for(levels_ / 2));
  }

  /// How many levels to indent a row by.
  uint32_t levels(uint32_t depth) const { return std::min(std::max(depth, first_) - first_, levels_); }
  /// For a row whose indentation doesn't tell its depth.
  bool is_clamped(uint32_t depth) const { return depth != first_ + levels(depth); }
  static Span depth_label(uint32_t depth) { return {fmt::format("[{}] ", depth), Style::faint}; }

private:
  uint32_t first_ = 0;
  uint32_t levels_ = 0;
};

} // namespace tracer::views::tui
