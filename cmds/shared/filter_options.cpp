#include "cmds/shared/filter_options.h"

#include "cmds/cli/command.h"
#include "trace/select/selection.h"

namespace tracer::cmds {
namespace {

using select::Actions;

void append(std::vector<select::Rule>& rules, const std::vector<select::Rule>& more) {
  rules.insert(rules.end(), more.begin(), more.end());
}

} // namespace

void declare_filter_options(cli::Options& options, select::FilterOptions& filters) {
  const auto rule_option = [&](std::string_view names, std::string_view value_name, uint16_t implied,
                               std::string_view help) {
    const auto parse = [&filters, names, implied](const std::string& text) {
      append(filters.functions, select::parse_rules(names.substr(0, 2), text, implied));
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
