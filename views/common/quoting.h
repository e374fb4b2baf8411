// Keeps text from a traced program from breaking out of a field.
#pragma once

#include <string>
#include <string_view>

namespace tracer::views {

/// With its quotes, in ASCII. Bytes that aren't UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

/// Printable, in quotes if it needs them, and after an apostrophe if a spreadsheet would run it as a formula.
std::string csv_field(std::string_view text);

} // namespace tracer::views
