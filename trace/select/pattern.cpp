#include "trace/select/pattern.h"

#include "trace/select/regex.h"
#include "utils/error.h"
#include "utils/text.h"

#include <fnmatch.h>

namespace tracer::select {
namespace {

constexpr std::string_view regex_characters = ".?*+^$|()[]{}\\";

bool has_any(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

/// `Matrix::operator()` and `operator+=` are names, although they read as regular expressions.
bool is_operator_name(std::string_view text) {
  constexpr std::string_view keyword = "operator";
  const size_t at = text.rfind(keyword);
  if (at == std::string_view::npos || has_any(text.substr(0, at), regex_characters)) return false;
  const std::string_view sign = text.substr(at + keyword.size());
  return sign == " new[]" || sign == " delete[]" ||
         sign.find_first_not_of(" ()[]*+-^|=<>") == std::string_view::npos;
}

} // namespace

Pattern::Pattern(std::string text, Syntax syntax) : text_(std::move(text)), syntax_(syntax) {
  if (syntax == Syntax::glob || !has_any(text_, regex_characters) || is_operator_name(text_)) return;
  regex_ = std::make_shared<Regex>(text_);
  if (!regex_->error().empty())
    fail("'{}' is not a regular expression ({}); put \\ before a special character, or add --match glob",
         text_, regex_->error());
}

bool Pattern::matches(std::string_view name) const {
  if (name == text_) return true;
  if (regex_) return regex_->is_found_in(name);
  return syntax_ == Syntax::glob && fnmatch(text_.c_str(), std::string(name).c_str(), 0) == 0;
}

bool Pattern::matches_path(std::string_view path) const {
  if (path.empty()) return false;
  const bool is_file_name = !has_any(text_, "?*^$|()[]{}\\"); // The dot in `main.c` is just a dot.
  if (regex_ && !is_file_name) return matches(path);
  std::string wanted = text_.starts_with("./") ? text_.substr(2) : text_;
  if (wanted.ends_with('/')) wanted.pop_back();
  const std::string whole(path);
  for (size_t at = 0; at < whole.size(); ++at) {
    const bool starts_component = at == 0 || whole[at - 1] == '/';
    if (starts_component && fnmatch(wanted.c_str(), &whole[at], FNM_LEADING_DIR) == 0) return true;
  }
  return false;
}

bool names_module(std::string_view typed, std::string_view path) {
  return !path.empty() && (path == typed || file_name(path).starts_with(typed));
}

} // namespace tracer::select
