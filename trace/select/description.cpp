#include "trace/select/description.h"

#include "utils/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tracer::select {
namespace {

/// By its effect, since `-T f@filter` is `-F f`.
void describe_rule(const Rule& rule, std::vector<std::string>& words) {
  const Actions& actions = rule.actions;
  std::string pattern = rule.pattern;
  char separator = '@';
  if (!rule.module.empty()) pattern += std::exchange(separator, ',') + rule.module;
  if (!rule.condition.empty()) pattern += std::exchange(separator, ',') + ("if:" + rule.condition);
  for (const auto& [flag, option] : {std::pair(Actions::filter, "-F"), std::pair(Actions::notrace, "-N"),
                                     std::pair(Actions::caller, "-C"), std::pair(Actions::hide, "-H")})
    if (actions.has(flag)) words.push_back(fmt::format("{} {}", option, pattern));
  if (rule.late) pattern += fmt::format("{}late={}ns", std::exchange(separator, ','), rule.late);
  const std::string trigger = fmt::format("-T {}{}", pattern, separator);
  if (actions.has(Actions::sets_depth)) words.push_back(fmt::format("{}depth={}", trigger, actions.depth));
  if (actions.has(Actions::sets_time)) words.push_back(fmt::format("{}time={}ns", trigger, actions.time));
  if (actions.has(Actions::sets_size)) words.push_back(fmt::format("{}size={}", trigger, actions.min_size));
}

} // namespace

std::string describe_filters(const FilterOptions& filters) {
  std::vector<std::string> words;
  for (const Rule& rule : filters.functions) describe_rule(rule, words);
  for (const Rule& rule : filters.locations)
    words.push_back(fmt::format("-L {}{}", rule.pattern, rule.actions.has(Actions::hide) ? "@hide" : ""));
  if (filters.depth != UINT32_MAX) words.push_back(fmt::format("-D {}", filters.depth));
  if (filters.min_duration) words.push_back(fmt::format("-t {}ns", filters.min_duration));
  if (filters.min_size) words.push_back(fmt::format("-Z {}", filters.min_size));
  if (filters.hide_std) words.emplace_back("--hide-std");
  if (!filters.library_calls) words.emplace_back("--no-libcall");
  std::ranges::sort(words);
  return join(words, " ");
}

} // namespace tracer::select
