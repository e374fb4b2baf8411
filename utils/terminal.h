// What we know about the terminal, and how text that we don't trust gets onto it.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace tracer {

enum class ColorMode : uint8_t { automatic, always, never };

/// The user's `--color`, `--no-pager` and `--format html`.
struct Display {
  ColorMode color = ColorMode::automatic;
  bool pager = true;
  bool is_html = false;
};

/// True for a terminal that understands escape codes.
bool is_terminal(int fd);

/// `automatic` means on a terminal, unless NO_COLOR is set.
bool use_color(ColorMode mode, int fd);

/// 80 if `fd` doesn't say.
unsigned terminal_columns(int fd);

namespace ansi {
inline constexpr std::string_view reset = "\033[0m";
inline constexpr std::string_view bold = "\033[1m";
inline constexpr std::string_view red = "\033[91m";
inline constexpr std::string_view green = "\033[32m";
inline constexpr std::string_view yellow = "\033[33m";
inline constexpr std::string_view blue = "\033[94m";
inline constexpr std::string_view magenta = "\033[35m";
inline constexpr std::string_view cyan = "\033[36m";
inline constexpr std::string_view gray = "\033[90m";
} // namespace ansi

/// One line of valid UTF-8 that can't move the cursor or reorder its neighbours: the bytes of control
/// characters, direction overrides and broken sequences become `\xNN`.
std::string printable(std::string_view untrusted);

/// Writes `tracer: MESSAGE` to standard error. Each line is made `printable`.
void print_message(std::string_view message);

template <typename... Args>
void note(fmt::format_string<Args...> format, Args&&... args) {
  print_message(fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  print_message("warning: " + fmt::format(format, std::forward<Args>(args)...));
}

} // namespace tracer
