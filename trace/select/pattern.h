#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace tracer::select {

class Regex;

enum class Syntax : uint8_t { regex, glob };

/// Text with no special character matches only itself. Otherwise a regular expression matches anywhere in a
/// name, and a glob matches the whole of it.
class Pattern {
public:
  /// Fails if `text` is not valid in `syntax`.
  Pattern(std::string text, Syntax syntax);

  const std::string& text() const { return text_; }
  bool matches(std::string_view name) const;
  /// Here plain text and globs stand for whole components, so `src` and `main.c` match `/src/main.c`.
  bool matches_path(std::string_view path) const;

private:
  std::string text_;
  Syntax syntax_;
  std::shared_ptr<const Regex> regex_;
};

/// Whether `typed` names the module at `path`: it is the start of the file's name, as `libc` is of libc.so.6.
bool names_module(std::string_view typed, std::string_view path);

} // namespace tracer::select
