// A regular expression in RE2's syntax. The relay on a board has another engine behind this.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace tracer::select {

class Regex {
public:
  explicit Regex(const std::string& text);
  ~Regex();

  /// Empty if it is valid.
  std::string error() const;
  bool is_found_in(std::string_view text) const;

private:
  struct Engine;
  std::unique_ptr<Engine> engine_;
};

} // namespace tracer::select
