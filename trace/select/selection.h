#pragma once

#include "trace/model.h"
#include "trace/select/rules.h"
#include "trace/select/trace_switch.h"

#include <functional>
#include <optional>
#include <span>

namespace tracer::select {

struct ConditionalRule;

/// For -Z, a library call is as large as the usual stub that it goes through.
inline constexpr uint32_t plt_entry_size = 16;

/// What rules can ask about a function.
struct FunctionFacts {
  std::string_view name; ///< As the user sees it.
  std::string_view symbol = {};
  trace::FunctionKind kind = trace::FunctionKind::ordinary;
  trace::PseudoKind pseudo = trace::PseudoKind::none;
  std::string_view module = {};      ///< Its path.
  std::string_view library = {};     ///< For a library call, the library that provides it.
  std::string_view source_file = {}; ///< Needed only if there are `FilterOptions::locations`.
  uint32_t size = 0;
};

/// Fails, naming the rule's option, if its pattern is not valid.
Pattern compile(const Rule& rule, Syntax syntax);
/// `module` is as a rule names it.
bool is_in_module(const FunctionFacts& facts, const std::string& module);
/// The warning for a rule that has matched none of these functions.
std::string no_match(const Rule& rule, const std::vector<std::string>& names);

/// The filters, worked out for each function. The `Stage`s of all threads share one.
class Selection {
public:
  /// Called with `Actions::trace_on`, `trace_off` or `finish` when such a function is entered, and with
  /// `snapshot` once it has returned.
  using TriggerHandler = std::function<void(Actions::Flag trigger, uint64_t time)>;

  /// Fails if a pattern is not valid.
  explicit Selection(const FilterOptions& options);

  /// Each function must be added before a stage meets it. Any order will do.
  void add_function(trace::FunctionId id, const FunctionFacts& facts);
  /// In place of that, for a function that another selection with the same options has matched.
  void set_actions(trace::FunctionId id, const Actions& actions);
  const Actions& actions(trace::FunctionId id) const { return actions_[id]; }
  /// For a function that may never be called, and so silences no warning.
  Actions predict(const FunctionFacts& facts) { return match(facts, false); }
  std::span<const Actions> all_actions() const { return actions_; }
  /// `none` for a function that was never added.
  trace::PseudoKind pseudo_kind(trace::FunctionId id) const {
    return id < pseudo_kinds_.size() ? pseudo_kinds_[id] : trace::PseudoKind::none;
  }

  /// The rules that have a condition, in the order of their bits in `Actions::conditions`.
  std::span<const std::shared_ptr<ConditionalRule>> conditions() const { return conditions_; }
  /// For a call that has met these conditions.
  Actions actions_if(trace::FunctionId id, uint32_t conditions) const;
  /// Its own flags, and those that any of its conditions would add.
  unsigned possible_flags(const Actions& actions) const;
  /// Whether `trace_on` has a condition on a result.
  bool may_switch_on_at_exit() const;
  /// What has kept conditions from being tested so far. `warnings` has these too.
  std::vector<std::string> condition_warnings() const;

  const FilterOptions& options() const { return options_; }
  /// Whether any rule has one of these `Actions::Flag`s, whatever it matches.
  bool uses(unsigned any_of) const { return (flags_in_use_ & any_of) != 0; }
  bool records_call_sites() const { return options_.call_sites || uses(Actions::call_site); }
  /// False if no function, present or future, can be affected, so that no stage is needed.
  bool is_active() const;
  /// The same for the functions added so far.
  bool affects_known_functions() const;

  /// Whether any of those is an event that can pass -t, although it takes no time.
  bool has_lasting_instants() const { return has_lasting_instants_; }

  /// What `late=` needs from the owner, before a stage is made.
  struct Lateness {
    std::optional<trace::FunctionId> mark; ///< The pseudo function to put before a late call.
    const TraceSwitch* tracing = nullptr;  ///< When calls were recorded, unless that was always.
  };
  Lateness& lateness() { return lateness_; }
  const Lateness& lateness() const { return lateness_; }

  void on_trigger(TriggerHandler handler) { handler_ = std::move(handler); }
  void fire(Actions::Flag trigger, uint64_t time) const {
    if (handler_) handler_(trigger, time);
  }

  /// Stages leave out the calls that start while this is off. The owner sets it, and no trigger does.
  TraceSwitch& tracing() { return tracing_; }
  const TraceSwitch& tracing() const { return tracing_; }

  /// A sentence for each rule that has matched nothing, with the nearest names.
  std::vector<std::string> warnings() const;

private:
  struct CompiledRule {
    Rule rule;
    Pattern pattern;
    bool matched = false;
    uint32_t condition = 0; ///< Its bit, if it has one.
  };

  Actions match(const FunctionFacts& facts, bool was_called);
  bool limits_every_function() const;
  bool hides_kind(const FunctionFacts& facts) const;
  bool hides_location(std::string_view source_file, bool was_called);

  FilterOptions options_;
  std::vector<CompiledRule> function_rules_;
  std::vector<CompiledRule> location_rules_;
  std::vector<std::shared_ptr<ConditionalRule>> conditions_;
  uint16_t flags_in_use_ = 0;
  bool any_function_has_flags_ = false;
  bool has_lasting_instants_ = false;
  std::vector<Actions> actions_;
  std::vector<trace::PseudoKind> pseudo_kinds_;
  std::vector<std::string> names_; ///< For suggestions, as is the next.
  std::vector<std::string> source_files_;
  TraceSwitch tracing_;
  TriggerHandler handler_;
  Lateness lateness_;
};

} // namespace tracer::select
