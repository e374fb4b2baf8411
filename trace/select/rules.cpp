#include "trace/select/rules.h"

#include "trace/readings.h"
#include "trace/select/condition.h"
#include "trace/select/constants.h"
#include "utils/checked.h"
#include "utils/error.h"
#include "utils/terminal.h"
#include "utils/text.h"
#include "utils/units.h"

#include <algorithm>

namespace tracer::select {
namespace {

constexpr std::string_view condition_mark = "if:";

constexpr std::string_view action_list =
    "depth=N, time=TIME, late=TIME, size=BYTES, filter, notrace, caller, hide, "
    "trace, backtrace, callsite, color=COLOR, trace_on, trace_off, "
    "read=WHAT, finish and snapshot[=TIME]";

constexpr std::pair<std::string_view, uint16_t> plain_actions[] = {
    {"filter", Actions::filter},       {"notrace", Actions::notrace},    {"caller", Actions::caller},
    {"hide", Actions::hide},           {"trace", Actions::trace},        {"backtrace", Actions::backtrace},
    {"trace_on", Actions::trace_on},   {"traceon", Actions::trace_on},   {"trace-on", Actions::trace_on},
    {"trace_off", Actions::trace_off}, {"traceoff", Actions::trace_off}, {"trace-off", Actions::trace_off},
    {"finish", Actions::finish},       {"snapshot", Actions::snapshot},  {"callsite", Actions::call_site}};

constexpr std::pair<std::string_view, std::string_view> colors[] = {
    {"red", ansi::red},       {"green", ansi::green},     {"blue", ansi::blue},
    {"yellow", ansi::yellow}, {"magenta", ansi::magenta}, {"cyan", ansi::cyan},
    {"bold", ansi::bold},     {"gray", ansi::gray},       {"grey", ansi::gray}};

std::string_view parse_color(std::string_view text) {
  for (const auto& [name, code] : colors)
    if (name == lowercase(text)) return code;
  fail("'{}' is not a color: choose red, green, blue, yellow, magenta, cyan, bold or gray", text);
}

Actions parse_action_with_value(std::string_view name, std::string_view value) {
  if (name == "depth") return {.flags = Actions::sets_depth, .depth = parse_depth(value)};
  if (name == "time") return {.flags = Actions::sets_time, .time = parse_duration(value)};
  if (name == "size")
    return {.flags = Actions::sets_size, .min_size = checked_cast<uint32_t>(parse_count(value), "the size")};
  if (name == "snapshot") return {.flags = Actions::snapshot, .snapshot_after = parse_duration(value)};
  if (name == "read")
    return {.flags = Actions::reads,
            .quantities = static_cast<uint16_t>(trace::read_source_named(lowercase(value)).quantities())};
  if (name == "color" || name == "colour") return {.color = parse_color(value)};
  fail("'{}=' is not an action: there are {}", name, action_list);
}

bool asks_for_value(std::string_view item) {
  std::string_view name = item.substr(0, item.find_first_of("/%"));
  if (name == "retval" || name == "auto-args") return true;
  if (name.starts_with("fp")) name.remove_prefix(2);
  return name.starts_with("arg") && name.find_first_not_of("0123456789", 3) == std::string_view::npos;
}

/// The first of `any_of` from `at` on that is in no quotes, or the end.
size_t find_outside_quotes(std::string_view text, size_t at, std::string_view any_of) {
  while (at < text.size() && any_of.find(text[at]) == std::string_view::npos)
    at += std::max<size_t>(quoted_size(text.substr(at)), 1);
  return at;
}

void add_condition(Rule& rule, std::string_view text) {
  const Condition checked(text);
  rule.condition =
      rule.condition.empty() ? std::string(text) : fmt::format("({}) && ({})", rule.condition, text);
}

void add_item(Rule& rule, std::string_view item) {
  if (item.starts_with(condition_mark)) return add_condition(rule, trim(item.substr(condition_mark.size())));
  const size_t equals = item.find('=');
  const std::string name = lowercase(trim(item.substr(0, equals)));
  if (name == "late") {
    rule.late = equals == std::string_view::npos ? 0 : parse_duration(trim(item.substr(equals + 1)));
    if (rule.late == 0) fail("'{}' needs the longest time between two starts, as in late=2ms", item);
    return;
  }
  if (asks_for_value(item)) return rule.values.push_back(std::string(item));
  if (name == "recover") return; // uftrace's cure for a function that reads its return address.
  if (name == "clear")
    fail("`clear` goes alone after a filter's pattern, as in f@clear or f@clear=depth+trace");
  if (equals != std::string_view::npos)
    return rule.actions.add(parse_action_with_value(name, trim(item.substr(equals + 1))));
  for (const auto& [known, flag] : plain_actions)
    if (known == name) return rule.actions.add({.flags = flag});
  if (item.empty()) fail("something is missing after '{}@': name a module or an action", rule.pattern);
  if (!rule.module.empty())
    fail("'{}' and '{}' can't both be modules; the actions are {}", rule.module, item, action_list);
  rule.module = item;
}

Rule parse_rule(std::string_view option, std::string_view text, uint16_t implied) {
  if (implied == Actions::filter && text.starts_with('!'))
    return parse_rule(option, text.substr(1), Actions::notrace);
  const size_t at = text.find('@');
  Rule rule{std::string(option), std::string(trim(text.substr(0, at))), "", {.flags = implied}};
  if (rule.pattern.empty()) fail("'{}' has no pattern; . stands for every function", text);
  bool has_action = false;
  for (size_t end = at; end < text.size();) {
    const size_t start = end + 1;
    end = find_outside_quotes(text, start, ",");
    const std::string_view item = trim(text.substr(start, end - start));
    add_item(rule, item);
    has_action |= item != rule.module && !item.starts_with(condition_mark);
  }
  if (implied == 0 && !has_action)
    fail("'{}' has no action: write PATTERN@ACTION, with one of {}", text, action_list);
  return rule;
}

} // namespace

/// A semicolon in brackets belongs to a name, as in Rust's `[T; N]`.
std::vector<std::string_view> split_rules(std::string_view text) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  bool in_brackets = false;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (!in_brackets && at < text.size() && text[at] == '@') at = find_outside_quotes(text, at, ";");
    if (at < text.size() && (text[at] == '[' || text[at] == ']')) in_brackets = text[at] == '[';
    if (at < text.size() && (text[at] != ';' || in_brackets)) continue;
    if (const auto part = trim(text.substr(start, at - start)); !part.empty()) parts.push_back(part);
    start = at + 1;
  }
  if (parts.empty()) fail("the pattern is empty");
  return parts;
}

bool FilterOptions::finds_late_calls() const { return std::ranges::any_of(functions, &Rule::late); }

void Actions::add(const Actions& later) {
  flags |= later.flags;
  quantities |= later.quantities;
  if (later.has(sets_depth)) depth = later.depth;
  if (later.has(sets_size)) min_size = later.min_size;
  if (later.has(sets_time)) time = later.time;
  if (later.has(snapshot)) snapshot_after = later.snapshot_after;
  if (!later.color.empty()) color = later.color;
}

std::vector<Rule> parse_rules(std::string_view option, std::string_view text, uint16_t implied) {
  std::vector<Rule> rules;
  for (const auto part : split_rules(text)) rules.push_back(parse_rule(option, part, implied));
  return rules;
}

std::vector<Rule> parse_locations(std::string_view option, std::string_view text) {
  constexpr std::string_view suffix = "@hide";
  std::vector<Rule> rules;
  for (auto part : split_rules(text)) {
    const bool hides = part.ends_with(suffix);
    if (hides) part.remove_suffix(suffix.size());
    if (part.empty()) fail("'{}' names no source file", text);
    rules.push_back(
        {std::string(option), std::string(part), "", {.flags = hides ? Actions::hide : Actions::filter}});
  }
  return rules;
}

uint32_t parse_depth(std::string_view text) {
  const uint64_t depth = parse_count(text);
  if (depth == 0) fail("a depth of 0 would show nothing: 1 is the outermost calls");
  return static_cast<uint32_t>(std::min<uint64_t>(depth, UINT32_MAX));
}

} // namespace tracer::select
