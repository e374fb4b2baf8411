// What the relay has in place of the desk's libraries. The only names that it meets are those of events and
// of library calls: the desk has matched all functions against the filters.
#include "binary/demangle.h"
#include "recorder/session/untraced_programs.h"
#include "trace/select/regex.h"
#include "trace/select/standard_library.h"
#include "trace/select/suggestions.h"

#include <cxxabi.h>
#include <regex.h>

namespace tracer {

std::string binary::demangle(std::string_view symbol, Demangle /*style*/) {
  std::string name(symbol);
  if (char* full =
          name.starts_with("_Z") ? ::abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr) {
    name.assign(full, strcspn(full, "("));
    free(full);
  }
  return name;
}

bool select::is_standard_library(std::string_view /*symbol*/) { return false; }

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real one sorts them.
std::string select::suggest(std::string_view /*typed*/, std::vector<std::string> /*names*/) { return ""; }

std::optional<recorder::Diagnosis> recorder::diagnose_untraced_file(const std::string& /*name*/) {
  return {};
}

/// POSIX's extended syntax, which the C library has. It is nearly RE2's.
struct select::Regex::Engine {
  regex_t compiled{};
  bool is_valid = false;
};

select::Regex::Regex(const std::string& text) : engine_(std::make_unique<Engine>()) {
  std::string_view rest = text;
  const auto skip = [&rest](std::string_view start) {
    const bool is_there = rest.starts_with(start);
    if (is_there) rest.remove_prefix(start.size());
    return is_there;
  };
  const int flags = REG_EXTENDED | REG_NOSUB | (skip("(?i)") ? REG_ICASE : 0);
  constexpr std::pair<std::string_view, std::string_view> translations[] = {
      {"\\d", "[0-9]"}, {"\\D", "[^0-9]"}, {"(?:", "("}, {"\\n", "\n"}, {"\\r", "\r"}, {"\\t", "\t"}};
  std::string posix;
  while (!rest.empty()) {
    const std::string_view next = rest.substr(0, rest.starts_with('\\') ? 2 : 1);
    const auto* known =
        std::ranges::find_if(translations, [&](const auto& each) { return skip(each.first); });
    posix += known != std::end(translations) ? known->second : (skip(next), next);
  }
  engine_->is_valid = regcomp(&engine_->compiled, posix.c_str(), flags) == 0;
}

select::Regex::~Regex() {
  if (engine_->is_valid) regfree(&engine_->compiled);
}

std::string select::Regex::error() const { return ""; }

bool select::Regex::is_found_in(std::string_view text) const {
  regmatch_t whole{0, static_cast<regoff_t>(text.size())}; // It may hold zeros.
  return engine_->is_valid &&
         regexec(&engine_->compiled, std::string(text).c_str(), 1, &whole, REG_STARTEND) == 0;
}

} // namespace tracer
