#include "views/tui/screen.h"

#include "utils/error.h"
#include "utils/terminal.h"
#include "utils/text.h"

#include <langinfo.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <csignal>
#include <cwchar>

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace tracer::views::tui {
namespace {

constexpr int fatal_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
constexpr int escape_delay_ms = 25;

// For the signal handler, which can't use curses.
termios original_modes;
std::string restoring_codes;

void restore_and_die(int signal) {
  [[maybe_unused]] const ssize_t written =
      write(STDOUT_FILENO, restoring_codes.data(), restoring_codes.size());
  tcsetattr(STDOUT_FILENO, TCSANOW, &original_modes);
  std::signal(signal, SIG_DFL);
  raise(signal);
}

struct Look {
  attr_t in_color;
  short color;
  attr_t without_color;
};

/// By `Style`.
constexpr Look looks[] = {{A_NORMAL, -1, A_NORMAL},
                          {A_DIM, -1, A_DIM},
                          {A_BOLD, -1, A_BOLD},
                          {A_NORMAL, COLOR_CYAN, A_NORMAL},
                          {A_NORMAL, COLOR_YELLOW, A_NORMAL},
                          {A_BOLD, COLOR_RED, A_BOLD},
                          {A_NORMAL, COLOR_GREEN, A_NORMAL},
                          {A_REVERSE, COLOR_YELLOW, A_UNDERLINE | A_BOLD},
                          {A_NORMAL, COLOR_BLUE, A_NORMAL},
                          {A_REVERSE | A_BOLD, COLOR_CYAN, A_REVERSE}};

Key translate_function_key(wint_t code) {
  constexpr std::pair<wint_t, Key> keys[] = {{KEY_UP, key::up},
                                             {KEY_DOWN, key::down},
                                             {KEY_LEFT, key::left},
                                             {KEY_RIGHT, key::right},
                                             {KEY_PPAGE, key::page_up},
                                             {KEY_NPAGE, key::page_down},
                                             {KEY_HOME, key::home},
                                             {KEY_END, key::end},
                                             {KEY_BTAB, key::back_tab},
                                             {KEY_ENTER, key::enter},
                                             {KEY_BACKSPACE, key::backspace}};
  for (const auto& [theirs, ours] : keys)
    if (theirs == code) return ours;
  return key::other;
}

/// Text that is safe to draw, and the columns that it takes.
struct Fitted {
  std::wstring text;
  size_t width = 0;
  bool is_cut = false;
};

Fitted fit(std::string_view untrusted, size_t room) {
  constexpr size_t most_bytes_per_column = 8;
  const std::string text = printable(untrusted.substr(0, (room + 1) * most_bytes_per_column));
  Fitted fitted;
  std::string_view rest = text;
  while (const auto next = first_character(rest)) {
    rest.remove_prefix(next->size);
    const wchar_t character =
        wcwidth(static_cast<wchar_t>(next->code)) < 0 ? L'?' : static_cast<wchar_t>(next->code);
    const auto width = static_cast<size_t>(wcwidth(character));
    if ((fitted.is_cut = fitted.width + width > room)) break;
    fitted.text += character;
    fitted.width += width;
  }
  return fitted;
}

} // namespace

struct Screen::Terminal {
  /// Returns whether all of it fitted.
  bool write(const Line& line, size_t room, bool is_selected) const {
    for (const Span& span : line) {
      set_style(span.style, is_selected);
      const Fitted fitted = fit(span.text, room);
      addwstr(fitted.text.c_str());
      if (fitted.is_cut) return false;
      room -= fitted.width;
    }
    return true;
  }

  void set_style(Style style, bool is_selected) const {
    const Look& look = looks[static_cast<size_t>(style)];
    if (is_selected)
      attr_set(A_REVERSE | (look.without_color & ~A_DIM), 0, nullptr);
    else if (color)
      attr_set(look.in_color, static_cast<short>(look.color + 1), nullptr);
    else
      attr_set(look.without_color, 0, nullptr);
  }

  /// The keyboard, even if the trace came through standard input.
  std::unique_ptr<FILE, int (*)(FILE*)> input = {fopen("/dev/tty", "re"), fclose};
  SCREEN* screen = nullptr;
  bool color = false;
  std::vector<std::pair<int, sighandler_t>> earlier_handlers;
};

Screen::Screen(bool color) : terminal_(std::make_unique<Terminal>()) {
  if (!is_terminal(STDOUT_FILENO) || !terminal_->input)
    fail("tui needs a terminal (with ssh, add -t); for plain text use `tracer graph`, `report` or `replay`");
  setlocale(LC_CTYPE, "");
  tcgetattr(STDOUT_FILENO, &original_modes);
  // A board seldom knows the desk's terminal by name.
  for (const char* name : {static_cast<const char*>(getenv("TERM")), "xterm", "vt100"})
    if (!terminal_->screen) terminal_->screen = newterm(name, stdout, terminal_->input.get());
  if (!terminal_->screen)
    fail("found no description of this terminal; install ncurses-base, or set TERMINFO");

  restoring_codes.clear();
  for (const char* capability : {"sgr0", "cnorm", "rmkx", "rmcup"})
    if (const char* codes = tigetstr(capability))
      restoring_codes += std::string_view(codes).substr(0, std::string_view(codes).find("$<")); // No padding.
  for (const int signal : fatal_signals) {
    const sighandler_t earlier = std::signal(signal, restore_and_die);
    if (earlier == SIG_IGN) std::signal(signal, SIG_IGN);
    terminal_->earlier_handlers.emplace_back(signal, earlier);
  }

  cbreak();
  noecho();
  keypad(stdscr, true);
  set_escdelay(escape_delay_ms);
  curs_set(0);
  terminal_->color = color && has_colors() && start_color() == OK && use_default_colors() == OK;
  for (short hue = COLOR_BLACK; terminal_->color && hue <= COLOR_WHITE; ++hue)
    init_pair(static_cast<short>(hue + 1), hue, -1);
}

Screen::~Screen() {
  endwin();
  for (const auto& [signal, handler] : terminal_->earlier_handlers) std::signal(signal, handler);
  delscreen(terminal_->screen);
}

size_t Screen::width() const { return static_cast<size_t>(COLS); }
size_t Screen::height() const { return static_cast<size_t>(LINES); }
bool Screen::has_unicode() const { return std::string_view(nl_langinfo(CODESET)) == "UTF-8"; }

void Screen::draw(size_t row, const Line& left, const Line& right, bool is_selected) {
  const auto go_to = [&](size_t column) {
    return wmove(stdscr, static_cast<int>(row), static_cast<int>(column)) == OK;
  };
  size_t room = width();
  for (const Span& span : right) room -= fit(span.text, room).width;
  if (!go_to(0)) return;
  terminal_->write({{std::string(width(), ' ')}}, width(), is_selected);
  go_to(0);
  if (!terminal_->write(left, room, is_selected) && room > 0 && go_to(room - 1))
    terminal_->write({{has_unicode() ? "…" : ">", Style::faint}}, 1, is_selected);
  if (go_to(room)) terminal_->write(right, width() - room, is_selected);
}

void Screen::show() { refresh(); }
void Screen::invalidate() { clearok(curscr, true); }

std::optional<Key> Screen::read_key(bool wait) {
  nodelay(stdscr, !wait);
  wint_t code = 0;
  const int kind = get_wch(&code);
  if (kind == KEY_CODE_YES) return translate_function_key(code);
  if (kind == OK) return code == '\b' ? Key{key::backspace} : code;
  pollfd input = {fileno(terminal_->input.get()), POLLIN, 0};
  if (poll(&input, 1, 0) > 0 && (input.revents & (POLLHUP | POLLERR))) return key::hang_up;
  return {};
}

bool Screen::run(const std::string& command) {
  endwin();
  const int status = std::system((command + " </dev/tty").c_str());
  refresh();
  return status == 0;
}

} // namespace tracer::views::tui
