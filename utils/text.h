// Small operations on strings.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracer {

/// Keeps empty parts, so there is always at least one.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// "a, b or c".
std::string list_alternatives(const std::vector<std::string>& words);

/// Without the spaces and tabs at either end.
std::string_view trim(std::string_view text);

/// The part of a path after its last slash.
inline std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// Changes ASCII letters only.
std::string lowercase(std::string_view text);

struct Character {
  char32_t code;
  size_t size; ///< In bytes.
};

/// Nothing unless `text` starts with well-formed UTF-8.
std::optional<Character> first_character(std::string_view text);

size_t count_characters(std::string_view utf8);

/// Up to `limit` of the candidates that `word` could be a typing slip of, the nearest first.
std::vector<std::string> nearest_words(std::string_view word, const std::vector<std::string>& candidates,
                                       size_t limit = 1);

} // namespace tracer
