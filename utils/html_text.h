// Coloured text for a terminal, as the body of a web page.
#pragma once

#include <string>
#include <string_view>

namespace tracer {

class HtmlText {
public:
  static constexpr std::string_view start = "<!DOCTYPE html>\n<html>\n<head><meta charset='utf-8'></head>\n"
                                            "<body style='background-color:black;color:white;'>\n<pre>\n";

  /// Takes the text in pieces, which may end anywhere. Its only escape codes are those of `ansi`.
  std::string convert(std::string_view text);
  std::string end() { return close_spans() + "</pre>\n</body>\n</html>\n"; }

private:
  std::string take_code();
  std::string close_spans();

  std::string code_; ///< As much of an escape code as has come.
  size_t open_spans_ = 0;
};

} // namespace tracer
