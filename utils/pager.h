#pragma once

#include "utils/html_text.h"
#include "utils/output.h"
#include "utils/terminal.h"

#include <optional>

namespace tracer {

/// Standard output, through $PAGER or `less` if it is a terminal. Only one may exist at a time.
///
///     Pager pager(display);
///     pager.out().write("...");
///     pager.finish();
///
/// The pager takes over the terminal, so create this after the work that shows its progress.
class Pager {
public:
  explicit Pager(const Display& display);

  Output& out() { return out_; }
  bool color() const { return color_; }

  /// Flushes, and waits until the user has left the pager.
  void finish();

private:
  /// The running pager. Messages for the same terminal go through it too, or it would paint over them.
  class Process {
  public:
    explicit Process(bool wanted);
    ~Process() { wait(); }
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    /// Standard output if there is no pager.
    int input() const;
    void wait();

  private:
    int real_stderr_ = -1;
  };

  bool color_;
  Process process_;
  std::optional<HtmlText> html_;
  Output out_;
};

} // namespace tracer
