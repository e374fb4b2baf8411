#include "utils/terminal.h"

#include "utils/file.h"
#include "utils/message_log.h"
#include "utils/progress.h"
#include "utils/text.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

namespace tracer {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

bool is_harmless(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool separator_or_override = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return !control && !separator_or_override;
}

} // namespace

bool is_terminal(int fd) { return isatty(fd) && environment("TERM") != "dumb"; }

bool use_color(ColorMode mode, int fd) {
  if (mode != ColorMode::automatic) return mode == ColorMode::always;
  return environment("NO_COLOR").empty() && is_terminal(fd);
}

unsigned terminal_columns(int fd) {
  winsize size{};
  return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string printable(std::string_view untrusted) {
  std::string text;
  text.reserve(untrusted.size());
  while (!untrusted.empty()) {
    const auto character = first_character(untrusted);
    const auto bytes = untrusted.substr(0, character ? character->size : 1);
    if (character && is_harmless(character->code)) {
      text += bytes;
    } else {
      for (const char byte : bytes) text += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
    untrusted.remove_prefix(bytes.size());
  }
  return text;
}

void print_message(std::string_view message) {
  std::string text = "tracer: ";
  for (const auto line : split(message, '\n')) text += printable(line) + '\n';
  Progress::erase_line();
  write_fully(message_stream(), text);
}

} // namespace tracer
