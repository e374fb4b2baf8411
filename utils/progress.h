#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

namespace tracer {

/// One line on standard error that shows how far long work has come, and is erased afterwards.
/// It appears only on a terminal, and only once the work has taken half a second. Any thread may call it.
class Progress {
public:
  explicit Progress(std::string_view label, uint64_t total = 0);
  ~Progress() { erase_line(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Counts `amount` more of the total as done. It reads the clock: call it per chunk, not per event.
  void advance(uint64_t amount);

  /// For work with no known end: shows `status` after the label.
  void show(std::string_view status);

  /// Makes way for other text on the terminal.
  static void erase_line();

private:
  bool claim_redraw();
  void draw(std::string_view status) const;

  std::string label_;
  uint64_t total_;
  std::atomic<uint64_t> done_ = 0;
  std::atomic<int64_t> next_redraw_ms_;
};

} // namespace tracer
