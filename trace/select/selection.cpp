#include "trace/select/selection.h"

#include "trace/select/condition.h"
#include "trace/select/standard_library.h"
#include "trace/select/suggestions.h"
#include "utils/error.h"
#include "utils/text.h"

namespace tracer::select {

using trace::FunctionKind;

Pattern compile(const Rule& rule, Syntax syntax) {
  try {
    return {rule.pattern, syntax};
  } catch (const Error& error) {
    fail("{}: {}", rule.option, error.what());
  }
}

bool is_in_module(const FunctionFacts& facts, const std::string& module) {
  if (module.empty() || names_module(module, facts.module)) return true;
  if (facts.module == trace::kernel_module) return lowercase(module) == "kernel" || module == "k";
  return facts.kind == FunctionKind::library_call &&
         (lowercase(module) == "plt" || names_module(module, facts.library));
}

Selection::Selection(const FilterOptions& options) : options_(options), tracing_(options.starts_on) {
  for (const Rule& rule : options.functions) {
    function_rules_.push_back({rule, compile(rule, options.syntax)});
    flags_in_use_ |= rule.actions.flags;
    if (!rule.is_conditional()) continue;
    constexpr size_t most = 32;
    if (conditions_.size() == most)
      fail("{}: at most {} rules can have a condition; join some with ||", rule.option, most);
    function_rules_.back().condition = 1U << conditions_.size();
    conditions_.push_back(std::make_shared<ConditionalRule>(rule));
    flags_in_use_ |= Actions::conditional;
  }
  if (options.kernel_depth) flags_in_use_ |= Actions::sets_depth;
  for (const Rule& rule : options.locations) location_rules_.push_back({rule, compile(rule, options.syntax)});
}

Actions Selection::match(const FunctionFacts& facts, bool was_called) {
  Actions actions;
  const bool has_other_name = options_.other_names != binary::Demangle::simple && !function_rules_.empty();
  const std::string other_name = has_other_name ? binary::demangle(facts.symbol, options_.other_names) : "";
  for (auto& [rule, pattern, matched, condition] : function_rules_) {
    if (!is_in_module(facts, rule.module)) continue;
    if (!pattern.matches(facts.name) && rule.pattern != facts.symbol &&
        !(has_other_name && pattern.matches(other_name)))
      continue;
    actions.add(condition ? Actions{.flags = Actions::conditional, .quantities = rule.actions.quantities}
                          : rule.actions);
    actions.conditions |= condition;
    matched |= was_called;
  }
  actions.code_size = facts.kind == FunctionKind::library_call ? plt_entry_size : facts.size;
  const bool too_small = !uses(Actions::sets_size) && actions.is_smaller_than(options_.min_size);
  if (hides_location(facts.source_file, was_called) || hides_kind(facts) || too_small ||
      (options_.hide_std && is_standard_library(facts.symbol)))
    actions.flags |= Actions::hide;
  if (facts.kind == FunctionKind::outer_system_call && !options_.outer_system_calls &&
      options_.user_functions)
    actions.flags |= Actions::notrace;
  if (options_.kernel_depth && facts.module == trace::kernel_module && !actions.has(Actions::sets_depth)) {
    actions.flags |= Actions::sets_depth;
    actions.depth = options_.kernel_depth;
    actions.only_lowers_depth = true;
  }
  // As in uftrace, a probe that was asked for shows with its callers, however short those are.
  const bool limits_time = options_.min_duration > 0 || uses(Actions::sets_time);
  if (facts.pseudo == trace::PseudoKind::probe && limits_time && !actions.has(Actions::hide))
    actions.flags |= Actions::trace;
  return actions;
}

void Selection::set_actions(trace::FunctionId id, const Actions& actions) {
  if (id >= actions_.size()) {
    actions_.resize(size_t{id} + 1);
    pseudo_kinds_.resize(size_t{id} + 1);
  }
  actions_[id] = actions;
  any_function_has_flags_ |= actions.flags != 0;
}

void Selection::add_function(trace::FunctionId id, const FunctionFacts& facts) {
  set_actions(id, {});
  pseudo_kinds_[id] = facts.pseudo;
  // Every catalog has this one in case of damage, so it must not count as a match.
  if (facts.pseudo == trace::PseudoKind::lost) return;
  set_actions(id, match(facts, true));
  has_lasting_instants_ |= facts.pseudo == trace::PseudoKind::probe || goes_with_call(facts.pseudo);
  if (!function_rules_.empty()) names_.emplace_back(facts.name);
}

Actions Selection::actions_if(trace::FunctionId id, uint32_t conditions) const {
  Actions actions = actions_[id];
  actions.conditions = conditions;
  for (size_t i = 0; i < conditions_.size(); i++)
    if (conditions >> i & 1) actions.add(conditions_[i]->rule.actions);
  return actions;
}

unsigned Selection::possible_flags(const Actions& actions) const {
  unsigned flags = actions.flags;
  for (size_t i = 0; i < conditions_.size(); i++)
    if (actions.conditions >> i & 1) flags |= conditions_[i]->rule.actions.flags;
  return flags;
}

bool Selection::may_switch_on_at_exit() const {
  return std::ranges::any_of(conditions_, [](const auto& each) {
    return each->rule.actions.has(Actions::trace_on) && each->condition && each->condition->needs_result();
  });
}

std::vector<std::string> Selection::condition_warnings() const {
  std::vector<std::string> sentences;
  for (const auto& each : conditions_)
    if (std::string warning = each->warning(); !warning.empty()) sentences.push_back(std::move(warning));
  return sentences;
}

bool Selection::hides_kind(const FunctionFacts& facts) const {
  using enum trace::PseudoKind;
  switch (facts.pseudo) {
  case none:
    if (!options_.user_functions) return facts.module != trace::kernel_module;
    return facts.kind == FunctionKind::library_call && !options_.library_calls;
  case schedule: return !options_.events || !options_.schedule_events;
  case preempted: return !options_.events || !options_.schedule_events || !options_.preemptions;
  case mark:
  case counter:
  case probe:
  case read:
  case diff:
  case watch:
  case wait:
  case overwritten:
  case off:
  case lost:
  case await:
  case unknown: break;
  }
  return !options_.events;
}

bool Selection::hides_location(std::string_view source_file, bool was_called) {
  if (location_rules_.empty()) return false;
  if (was_called && !source_file.empty()) source_files_.emplace_back(file_name(source_file));
  bool must_be_listed = false;
  Actions found;
  for (auto& [rule, pattern, matched, condition] : location_rules_) {
    must_be_listed |= rule.actions.has(Actions::filter);
    if (!pattern.matches_path(source_file)) continue;
    found.add(rule.actions);
    matched |= was_called;
  }
  return found.has(Actions::hide) || (must_be_listed && !found.has(Actions::filter));
}

bool Selection::limits_every_function() const {
  return uses(Actions::filter | Actions::caller | Actions::sets_size) || options_.depth != UINT32_MAX ||
         options_.min_duration > 0 || !options_.starts_on || !options_.values;
}

bool Selection::is_active() const {
  return limits_every_function() || flags_in_use_ != 0 || !location_rules_.empty() || options_.hide_std ||
         options_.min_size > 0 || !options_.library_calls || !options_.user_functions || !options_.events ||
         !options_.schedule_events || !options_.preemptions;
}

bool Selection::affects_known_functions() const { return limits_every_function() || any_function_has_flags_; }

std::string no_match(const Rule& rule, const std::vector<std::string>& names) {
  const std::string place = rule.module.empty() ? "" : fmt::format(" in a module named '{}'", rule.module);
  return fmt::format("{} '{}' matches no function that was called{}{}", rule.option, rule.pattern, place,
                     suggest(rule.pattern, names));
}

std::vector<std::string> Selection::warnings() const {
  std::vector<std::string> sentences = condition_warnings();
  for (const auto& [rule, pattern, matched, condition] : function_rules_)
    if (!matched) sentences.push_back(no_match(rule, names_));
  for (const auto& [rule, pattern, matched, condition] : location_rules_) {
    if (matched) continue;
    const std::string advice = source_files_.empty() ? ": none is known, so build the program with -g"
                                                     : suggest(rule.pattern, source_files_);
    sentences.push_back(fmt::format("{} '{}' matches no source file{}", rule.option, rule.pattern, advice));
  }
  return sentences;
}

} // namespace tracer::select
