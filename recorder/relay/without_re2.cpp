// The relay's regular expressions are POSIX's extended ones, which the C library has. They are nearly RE2's.
#include "trace/select/regex.h"

#include <regex.h>

#include <algorithm>

namespace tracer::select {
namespace {

struct Translation {
  std::string_view re2;
  std::string_view posix;
  std::string_view in_brackets; ///< There POSIX has no escapes.
};

constexpr Translation translations[] = {{"\\d", "[0-9]", "0-9"},      {"\\D", "[^0-9]", "\\D"},
                                        {"\\w", "\\w", "[:alnum:]_"}, {"\\s", "\\s", "[:space:]"},
                                        {"\\n", "\n", "\n"},          {"\\r", "\r", "\r"},
                                        {"\\t", "\t", "\t"},          {"(?:", "(", "(?:"}};

std::string as_posix(std::string_view rest) {
  std::string posix;
  size_t first_in_brackets = 0; // Zero outside them.
  while (!rest.empty()) {
    const auto* known =
        std::ranges::find_if(translations, [&](const auto& each) { return rest.starts_with(each.re2); });
    std::string_view next = rest.substr(0, rest.starts_with('\\') || rest.starts_with("[^") ? 2 : 1);
    if (known != std::end(translations)) {
      next = known->re2;
      posix += first_in_brackets ? known->in_brackets : known->posix;
    } else if (!first_in_brackets) {
      posix += next;
      if (next.starts_with('[')) first_in_brackets = posix.size();
    } else if (rest.starts_with("[:") && rest.find(":]") != std::string_view::npos) {
      posix += next = rest.substr(0, rest.find(":]") + 2);
    } else {
      if (next == "]" && posix.size() > first_in_brackets) first_in_brackets = 0;
      posix += next.starts_with('\\') ? "[." + std::string(next.substr(1)) + ".]" : std::string(next);
    }
    rest.remove_prefix(next.size());
  }
  return posix;
}

} // namespace

struct Regex::Engine {
  regex_t compiled{};
  bool is_valid = false;
};

Regex::Regex(const std::string& text) : engine_(std::make_unique<Engine>()) {
  constexpr std::string_view any_case = "(?i)";
  const bool ignores_case = text.starts_with(any_case);
  const std::string posix = as_posix(std::string_view(text).substr(ignores_case ? any_case.size() : 0));
  engine_->is_valid = regcomp(&engine_->compiled, posix.c_str(),
                              REG_EXTENDED | REG_NOSUB | (ignores_case ? REG_ICASE : 0)) == 0;
}

Regex::~Regex() {
  if (engine_->is_valid) regfree(&engine_->compiled);
}

std::string Regex::error() const { return ""; }

bool Regex::is_found_in(std::string_view text) const {
  regmatch_t whole{0, static_cast<regoff_t>(text.size())}; // It may hold zeros.
  return engine_->is_valid &&
         regexec(&engine_->compiled, std::string(text).c_str(), 1, &whole, REG_STARTEND) == 0;
}

} // namespace tracer::select
