#include "trace/select/constants.h"

#include "utils/text.h"

#include <charconv>

namespace tracer::select {

using values::Found;

namespace {

template <typename Number, typename... Base>
bool read_whole(std::string_view text, Number& number, Base... base) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc() && end == text.data() + text.size();
}

std::string unquoted(std::string_view quoted) {
  constexpr std::string_view letters = "ntr0";
  std::string text;
  for (size_t at = 1; at + 1 < quoted.size(); at++) {
    uint8_t code = 0;
    if (quoted[at] != '\\') {
      text += quoted[at];
    } else if (quoted[++at] == 'x' && read_whole(quoted.substr(at + 1, 2), code, 16)) {
      text += static_cast<char>(code);
      at += 2;
    } else {
      const size_t index = letters.find(quoted[at]);
      text += index == std::string_view::npos ? quoted[at] : "\n\t\r"[index];
    }
  }
  return text;
}

} // namespace

size_t quoted_size(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('\'')) return 0;
  for (size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1)
    if (text[at] == text.front()) return at + 1;
  return 0;
}

Found read_literal(std::string_view text) {
  if (text == "true" || text == "false" || text == "NULL") return {.integer = text == "true"};
  if (const size_t size = quoted_size(text)) {
    std::string inside = unquoted(text.substr(0, size));
    if (text.front() == '"') return {.text = std::move(inside), .is_cut = size < text.size()};
    const auto character = inside.empty() ? std::nullopt : first_character(inside);
    if (inside.size() == 1) return {.integer = static_cast<uint8_t>(inside[0])};
    return character && character->size == inside.size() ? Found{.integer = character->code} : Found();
  }
  const bool is_negative = text.starts_with('-');
  const std::string_view digits = text.substr(is_negative);
  const bool is_hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  const int base = is_hexadecimal ? 16 : digits.starts_with('0') ? 8 : 10;
  if (uint64_t size = 0; read_whole(digits.substr(is_hexadecimal ? 2 : 0), size, base))
    return is_negative && size > uint64_t{1} << 63
               ? Found()
               : Found{.integer = is_negative ? -size : size, .is_signed = is_negative};
  double real = 0;
  const bool is_real = text.find_first_of(".eE") != std::string_view::npos && read_whole(text, real);
  return is_real ? Found{.real = real} : Found();
}

Found look_up_in_text(const values::Operand& operand, std::string_view text) {
  if (!operand.spec || operand.spec->kind == values::Spec::real_argument || operand.is_dereferenced ||
      !operand.fields.empty())
    return {};
  uint32_t before = operand.is_of_result() ? 0 : operand.spec->number - 1;
  size_t start = 0;
  size_t end = 0;
  for (int depth = 0; end < text.size(); end += std::max<size_t>(quoted_size(text.substr(end)), 1)) {
    depth += (text[end] == '{') - (text[end] == '}');
    if (text[end] != ',' || depth != 0) continue;
    if (before == 0) break;
    before--;
    start = end + 1;
  }
  const std::string_view item = before == 0 ? trim(text.substr(start, end - start)) : "";
  Found found = read_literal(item);
  if (item.find_first_not_of(word_letters) == std::string_view::npos) found.variant = item;
  return found;
}

} // namespace tracer::select
