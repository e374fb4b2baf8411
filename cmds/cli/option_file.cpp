#include "cmds/cli/option_file.h"

#include "utils/error.h"
#include "utils/file.h"

#include <fcntl.h>

namespace tracer::cli {

std::vector<std::string> read_option_file(const std::string& path) {
  constexpr size_t max_size = 1 << 20;
  std::vector<uint8_t> bytes(max_size + 1);
  bytes.resize(read_fully(open_file(path, O_RDONLY).get(), bytes, path));
  const std::string_view text = as_text(bytes);
  if (text.size() > max_size || text.find('\0') != text.npos) fail("{} is no text of up to 1 MB", path);
  return split_option_words(text, path);
}

std::vector<std::string> split_option_words(std::string_view text, const std::string& path) {
  std::vector<std::string> words;
  bool is_in_word = false;
  for (size_t at = 0; at < text.size(); at++) {
    const char next = text[at];
    if (isspace(static_cast<unsigned char>(next))) {
      is_in_word = false;
    } else if (next == '#' && !is_in_word) {
      at = std::min(text.find('\n', at), text.size());
    } else {
      if (!std::exchange(is_in_word, true)) words.emplace_back();
      const bool is_quote = next == '"' || next == '\'';
      const size_t end = is_quote ? text.find(next, at + 1) : at;
      if (end == text.npos) fail("{} has a {} that isn't closed", path, next);
      words.back() += is_quote ? text.substr(at + 1, end - at - 1) : text.substr(at, 1);
      at = end;
    }
  }
  return words;
}

} // namespace tracer::cli
