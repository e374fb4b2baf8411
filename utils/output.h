#pragma once

#include "utils/file.h"

#include <fmt/format.h>

#include <cstddef>
#include <cstring>
#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tracer {

/// Thrown when whoever reads our output has gone, as `head` or a pager does. It ends a command quietly.
class OutputClosed : public std::exception {
public:
  const char* what() const noexcept override { return "the output was closed"; }
};

/// Buffered output. Writing throws `OutputClosed`, or an `Error` that names the file and the cause.
class Output {
public:
  /// Leaves `fd` open. `name` is for messages.
  Output(int fd, std::string name);
  /// Appends to `text` on each flush.
  explicit Output(std::string& text);
  /// Flushes, but can't report a failure: call `flush()` first.
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  // In a large unit the compiler would stop inlining these, which slows `replay` by a quarter.
  [[gnu::always_inline]] void write(std::string_view text) {
    if (text.size() > room()) return write_unbuffered(text);
    if (!text.empty()) std::memcpy(next_, text.data(), text.size());
    next_ += text.size();
  }

  [[gnu::always_inline]] void put(char character) { fill(1, character); }

  [[gnu::always_inline]] void fill(size_t count, char character) {
    std::memset(reserve(count), character, count);
    next_ += count;
  }

  template <typename... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
#if FMT_VERSION >= 100000 // fmt 9 lacks get(), and fmt 12 deprecates the conversion.
    write_formatted(format.get(), fmt::make_format_args(args...));
#else
    write_formatted(format, fmt::make_format_args(args...));
#endif
  }

  /// For hot loops: write up to `size` bytes at the result, then `commit` the end of what was written.
  [[gnu::always_inline]] char* reserve(size_t size) {
    if (size > room()) make_room(size);
    return next_;
  }
  void commit(char* end) { next_ = end; }

  void flush();
  /// What is written from now on passes through `filter`, unless that is empty.
  void set_filter(std::function<std::string(std::string_view)> filter);

private:
  size_t room() const { return static_cast<size_t>(end_ - next_); }
  void make_room(size_t size);
  void write_unbuffered(std::string_view text);
  void write_formatted(fmt::string_view format, fmt::format_args args);
  void deliver(std::string_view bytes);

  int fd_ = -1;
  std::string name_;
  std::string* text_ = nullptr;
  std::function<std::string(std::string_view)> filter_;
  std::vector<char> buffer_ = std::vector<char>(size_t{64} * 1024);
  char* next_ = buffer_.data();
  char* end_ = next_ + buffer_.size();
};

} // namespace tracer
