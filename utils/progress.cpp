#include "utils/progress.h"

#include "utils/file.h"
#include "utils/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>

namespace tracer {
namespace {

constexpr int64_t first_draw_ms = 500;
constexpr int64_t redraw_ms = 100;
constexpr size_t bar_width = 24;

std::atomic<bool> line_is_drawn = false;

int64_t now_ms() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return int64_t{now.tv_sec} * 1000 + now.tv_nsec / 1'000'000;
}

bool owns_terminal() { return is_terminal(STDERR_FILENO) && tcgetpgrp(STDERR_FILENO) == getpgrp(); }

} // namespace

Progress::Progress(std::string_view label, uint64_t total)
    : label_(printable(label)), total_(total), next_redraw_ms_(now_ms() + first_draw_ms) {}

void Progress::advance(uint64_t amount) {
  const uint64_t done = done_ += amount;
  if (total_ == 0 || !claim_redraw()) return;
  const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(total_));
  const std::string bar(static_cast<size_t>(share * bar_width), '=');
  draw(fmt::format("[{:<{}}] {:3.0f}%", bar, bar_width, share * 100));
}

void Progress::show(std::string_view status) {
  if (claim_redraw()) draw(printable(status));
}

void Progress::erase_line() {
  if (line_is_drawn.exchange(false)) write_fully(STDERR_FILENO, "\r\033[K");
}

bool Progress::claim_redraw() {
  const int64_t now = now_ms();
  int64_t due = next_redraw_ms_;
  return now >= due && next_redraw_ms_.compare_exchange_strong(due, now + redraw_ms) && owns_terminal();
}

void Progress::draw(std::string_view status) const {
  const std::string line = fmt::format("{} {}", label_, status);
  line_is_drawn = true;
  // A line that wrapped could not be erased.
  write_fully(STDERR_FILENO, fmt::format("\r{:.{}}\033[K", line, terminal_columns(STDERR_FILENO) - 1));
}

} // namespace tracer
