#include "utils/text.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

namespace tracer {
namespace {

/// The number of insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  auto above = row;
  auto two_above = row;
  for (size_t i = 1; i <= a.size(); i++) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); j++) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

} // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (;;) {
    const size_t end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const auto& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string list_alternatives(const std::vector<std::string>& words) {
  if (words.size() < 2) return join(words, "");
  return join({words.begin(), words.end() - 1}, ", ") + " or " + words.back();
}

std::string_view trim(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  return lower;
}

std::optional<Character> first_character(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto size = static_cast<size_t>(std::countl_one(lead));
  if (size == 0) return Character{lead, 1};
  if (size == 1 || size > 4 || size > text.size()) return std::nullopt;

  char32_t code = lead & (0x7fU >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if ((byte & 0xc0) != 0x80) return std::nullopt;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr char32_t smallest_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < smallest_of_size[size] || code > 0x10ffff || surrogate) return std::nullopt;
  return Character{code, size};
}

size_t count_characters(std::string_view utf8) {
  return static_cast<size_t>(std::ranges::count_if(utf8, [](char byte) { return (byte & 0xc0) != 0x80; }));
}

std::vector<std::string> nearest_words(std::string_view word, const std::vector<std::string>& candidates,
                                       size_t limit) {
  const std::string typed = lowercase(word);
  const size_t most_slips = std::clamp<size_t>(typed.size() / 3, 1, 4);
  std::set<std::pair<size_t, std::string_view>> ranked;
  for (const auto& candidate : candidates) {
    const std::string lower = lowercase(candidate);
    const size_t size_gap = std::max(lower.size(), typed.size()) - std::min(lower.size(), typed.size());
    const size_t slips = size_gap > most_slips ? size_gap : edit_distance(typed, lower);
    const bool abbreviates = typed.size() >= 3 && lower.starts_with(typed);
    if (slips <= most_slips || abbreviates) ranked.emplace(slips, candidate);
  }
  std::vector<std::string> nearest;
  for (const auto& [slips, candidate] : ranked)
    if (nearest.size() < limit) nearest.emplace_back(candidate);
  return nearest;
}

} // namespace tracer
