// Filters and triggers as the user gave them. docs/man/tracer-filters.md says what they mean.
#pragma once

#include "binary/demangle.h"
#include "trace/select/pattern.h"

#include <vector>

namespace tracer::select {

/// What happens when a function is called.
struct Actions {
  enum Flag : uint16_t {
    filter = 1 << 0,
    notrace = 1 << 1,
    caller = 1 << 2,
    hide = 1 << 3,
    trace = 1 << 4,
    backtrace = 1 << 5,
    sets_depth = 1 << 6,
    sets_time = 1 << 7,
    trace_on = 1 << 8,
    trace_off = 1 << 9,
    finish = 1 << 10,
    snapshot = 1 << 11,
    sets_size = 1 << 12,
    call_site = 1 << 13,
    conditional = 1 << 14, ///< It has `conditions`.
    reads = 1 << 15,
  };
  /// Those that switch tracing for all threads.
  static constexpr unsigned switches = trace_on | trace_off | finish;

  uint16_t flags = 0;
  uint16_t quantities = 0; ///< To read: a bit for each `abi::Quantity`.
  uint32_t depth = 0;
  bool only_lowers_depth = false;
  uint32_t min_size = 0;
  uint32_t code_size = 0; ///< The function's own, or zero if that isn't known.
  /// A bit for each of the `Selection::conditions` that match the function. Their actions aren't among these.
  uint32_t conditions = 0;
  uint64_t time = 0;
  uint64_t snapshot_after = 0;
  std::string_view color = {}; ///< An escape code.

  bool has(unsigned any_of) const { return (flags & any_of) != 0; }
  bool is_smaller_than(uint32_t size) const { return code_size < size && code_size != 0; }
  /// Where both set a value, `later` wins.
  void add(const Actions& later);
};

struct Rule {
  std::string option; ///< Such as "-F", for messages.
  std::string pattern;
  std::string module; ///< Empty for any.
  Actions actions;
  std::vector<std::string> values = {}; ///< Items that ask for values, such as `arg1/s` or `auto-args`.
  std::string condition = {}; ///< What follows `if:`. The actions are only for the calls that meet it.
  /// Of `late=`, or zero. They are also only for the calls that start longer than this after the last one.
  uint64_t late = 0;

  bool is_conditional() const { return late || !condition.empty(); }
};

struct FilterOptions {
  std::vector<Rule> functions;
  std::vector<Rule> locations; ///< Each keeps the functions of some source files, or hides them.
  Syntax syntax = Syntax::regex;
  binary::Demangle other_names = binary::Demangle::simple; ///< The recorder's patterns match these too.
  uint32_t depth = UINT32_MAX;
  uint32_t kernel_depth = 0; ///< When reading. Zero for no limit.
  uint64_t min_duration = 0;
  uint32_t min_size = 0;
  bool hide_std = false;
  bool starts_on = true;
  bool library_calls = true;
  bool events = true;
  bool schedule_events = true;
  bool preemptions = true;
  bool outer_system_calls = false; ///< --kernel-full
  bool user_functions = true;      ///< False with --kernel-only.
  bool values = true;              ///< Arguments and results.
  bool call_sites = false;         ///< Record those of all calls.

  bool finds_late_calls() const;
};

/// At the semicolons. Fails if there is no rule.
std::vector<std::string_view> split_rules(std::string_view text);

/// Reads `PATTERN[@ITEM,...][;...]`, where an item is an action, a condition, a value or a module. `implied`
/// are the flags that the option stands for; if there are none, each rule needs an action.
std::vector<Rule> parse_rules(std::string_view option, std::string_view text, uint16_t implied);

/// Reads `PATTERN[@hide][;...]`.
std::vector<Rule> parse_locations(std::string_view option, std::string_view text);

/// A number of levels, from one up.
uint32_t parse_depth(std::string_view text);

} // namespace tracer::select
