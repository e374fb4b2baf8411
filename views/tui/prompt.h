#pragma once

#include "views/tui/screen.h"

#include <climits>
#include <cstdlib>

namespace tracer::views::tui {

/// A line that the user is typing.
struct Prompt {
  enum class State : uint8_t { open, accepted, cancelled };

  State press(Key pressed) {
    if (pressed == key::enter) return State::accepted;
    if (pressed == key::escape || (pressed == key::backspace && text.empty())) return State::cancelled;
    if (pressed == key::control('u')) {
      text.clear();
    } else if (pressed == key::backspace) {
      while (text.size() > 1 && (text.back() & 0xc0) == 0x80) text.pop_back(); // The rest of a character.
      text.pop_back();
    } else if (pressed >= ' ' && pressed < key::up) {
      char bytes[MB_LEN_MAX];
      if (const int size = wctomb(bytes, static_cast<wchar_t>(pressed)); size > 0)
        text.append(bytes, bytes + size);
    }
    return State::open;
  }

  char sign;
  std::string text = {};
};

} // namespace tracer::views::tui
