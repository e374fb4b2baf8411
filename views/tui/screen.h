// The terminal. This is the only user of curses, whose macros would clash with everything else.
#pragma once

#include "views/tui/line.h"

#include <memory>
#include <optional>

namespace tracer::views::tui {

/// A character, or one of the keys below, which are beyond Unicode.
using Key = char32_t;

namespace key {
enum : Key { tab = '\t', enter = '\n', escape = 27, backspace = 127 };
enum : Key { up = 0x110000, down, left, right, page_up, page_down, home, end, back_tab, other, hang_up };
constexpr Key control(char letter) { return static_cast<Key>(letter - 'a' + 1); }
} // namespace key

/// Takes over the terminal, and gives it back when it is destroyed or a signal ends the process.
class Screen {
public:
  /// Fails if there is no terminal that can do it.
  explicit Screen(bool color);
  ~Screen();

  size_t width() const;
  size_t height() const;
  bool has_unicode() const;

  /// Replaces a row with `left`, and `right` at its far end. What doesn't fit is cut from `left`.
  void draw(size_t row, const Line& left, const Line& right = {}, bool is_selected = false);
  /// Sends what has changed to the terminal.
  void show();
  /// Makes the next `show` send everything.
  void invalidate();

  /// A change of size counts as `key::other`. Without `wait`, gives nothing unless a key is there already.
  std::optional<Key> read_key(bool wait);

  /// Lends the terminal to a shell command, and returns whether that succeeded.
  bool run(const std::string& command);

private:
  struct Terminal;
  std::unique_ptr<Terminal> terminal_;
};

} // namespace tracer::views::tui
