#include "cmds/shared/filter_options.h"

#include "cmds/cli/command.h"
#include "trace/select/selection.h"
#include "utils/text.h"

namespace tracer::cmds {
namespace {

using select::Actions;

void append(std::vector<select::Rule>& rules, const std::vector<select::Rule>& more) {
  rules.insert(rules.end(), more.begin(), more.end());
}

unsigned flag_of_action(std::string_view name) {
  constexpr std::pair<std::string_view, unsigned> with_values[] = {{"depth", Actions::sets_depth},
                                                                   {"time", Actions::sets_time},
                                                                   {"size", Actions::sets_size},
                                                                   {"read", Actions::reads}};
  for (const auto& [known, flag] : with_values)
    if (known == name) return flag;
  return select::parse_rules("-T", fmt::format(".@{}", name), 0).front().actions.flags;
}

/// `PATTERN@clear[=ACTION+...]` takes actions back from the earlier rules with that pattern: those named, or
/// else the option's own, or else all. Returns false for any other rule.
bool clear_actions(std::vector<select::Rule>& rules, std::string_view text, unsigned implied) {
  constexpr std::string_view mark = "@clear";
  const size_t at = text.find('@');
  if (at == std::string_view::npos || !text.substr(at).starts_with(mark)) return false;
  const std::string_view names = text.substr(at + mark.size());
  if (!names.empty() && !names.starts_with('=')) return false;
  unsigned flags = names.empty() ? implied : 0;
  if (!names.empty())
    for (const std::string_view name : split(names.substr(1), '+')) flags |= flag_of_action(name);
  const auto is_meant = [&](const select::Rule& rule) { return rule.pattern == trim(text.substr(0, at)); };
  for (select::Rule& rule : rules) {
    if (!is_meant(rule)) continue;
    rule.actions.flags &= static_cast<uint16_t>(~flags);
    if (flags & Actions::reads) rule.actions.quantities = 0;
  }
  std::erase_if(rules, [&](const select::Rule& rule) {
    const bool is_empty = rule.actions.flags == 0 && rule.actions.color.empty() && rule.values.empty();
    return is_meant(rule) && (is_empty || (names.empty() && implied == 0));
  });
  return true;
}

} // namespace

void declare_filter_options(cli::Options& options, select::FilterOptions& filters) {
  const auto rule_option = [&](std::string_view names, std::string_view value_name, uint16_t implied,
                               std::string_view help) {
    const auto parse = [&filters, names, implied](const std::string& text) {
      for (const std::string_view rule : select::split_rules(text))
        if (!clear_actions(filters.functions, rule, implied))
          append(filters.functions, select::parse_rules(names.substr(0, 2), rule, implied));
    };
    options.value(names, value_name, parse, help);
  };
  options.section("Filters");
  rule_option("-F,--filter", "FUNC", Actions::filter, "Keep only these functions and what they call");
  rule_option("-N,--notrace", "FUNC", Actions::notrace, "Leave out these functions and what they call");
  rule_option("-C,--caller-filter", "FUNC", Actions::caller, "Keep only these functions and their callers");
  rule_option("-H,--hide", "FUNC", Actions::hide, "Leave out these functions, but keep what they call");
  options.flag("--hide-std", filters.hide_std, "The same for the standard libraries of C++ and Rust");
  const auto set_depth = [&filters](const std::string& text) { filters.depth = select::parse_depth(text); };
  options.value("-D,--depth", "DEPTH", set_depth, "Keep only this many levels of calls");
  options.duration("-t,--time-filter", filters.min_duration, "Leave out calls that are shorter than this");
  const auto add_location = [&filters](const std::string& text) {
    append(filters.locations, select::parse_locations("-L", text));
  };
  options.value("-L,--loc-filter", "FILE", add_location,
                "Keep only the functions of these source files, or hide them with FILE@hide");
  rule_option("-T,--trigger", "FUNC@ACTION", 0, "Act on calls of a function, as in 'parse@depth=2,time=1ms'");
  options.choice("--match", "SYNTAX", filters.syntax,
                 {{"regex", select::Syntax::regex}, {"glob", select::Syntax::glob}},
                 "How patterns are written");
  options.off_flag("--disable", filters.starts_on, "Start with tracing off, until a trigger turns it on");
  options.choice("--trace", "STATE", filters.starts_on, {{"on", true}, {"off", false}},
                 "How tracing starts: off is the same as --disable");
}

void declare_call_kind_options(cli::Options& options, select::FilterOptions& filters) {
  options.off_flag("--no-libcall", filters.library_calls, "Leave out library calls");
  options.off_flag("--no-event", filters.events, "Leave out all events");
  options.off_flag("--no-sched", filters.schedule_events, "Leave out schedule events");
  options.off_flag("--no-sched-preempt", filters.preemptions, "Leave out the schedule events of pre-emption");
}

void check_patterns(const select::FilterOptions& filters) {
  cli::check_usage([&] { const select::Selection selection(filters); });
}

} // namespace tracer::cmds
