#pragma once

#include <string>
#include <vector>

namespace tracer::cli {

/// The words in the file of --opt-file. Quotes keep spaces in a word, and a `#` before a word starts a
/// comment. A backslash is an ordinary character, as patterns need it.
std::vector<std::string> read_option_file(const std::string& path);

/// The same for some text of the file at `path`.
std::vector<std::string> split_option_words(std::string_view text, const std::string& path);

} // namespace tracer::cli
