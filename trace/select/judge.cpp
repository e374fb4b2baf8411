#include "trace/select/judge.h"

#include "trace/select/condition.h"
#include "trace/select/constants.h"
#include "utils/byte_reader.h"
#include "utils/error.h"
#include "utils/units.h"

#include <bit>
#include <utility>

namespace tracer::select {
namespace {

constexpr size_t most_held_bytes = 64 << 20;

/// Calls `visit(rule, bit)` for each of the conditions.
template <typename Visit>
void for_each_rule(const Selection& selection, uint32_t conditions, Visit visit) {
  for (; conditions != 0; conditions &= conditions - 1)
    visit(*selection.conditions()[std::countr_zero(conditions)], conditions & -conditions);
}

/// Whether any of them must be known at a call's entry.
bool acts_from_entry(const Actions& actions) {
  constexpr unsigned at_exit = Actions::caller | Actions::trace | Actions::snapshot | Actions::switches;
  return actions.has(~at_exit) || !actions.color.empty();
}

void note(std::atomic<bool>& fact) {
  if (!fact.load(std::memory_order_relaxed)) fact = true;
}

} // namespace

void Judge::push(Event event) {
  held_bytes_ += sizeof event + event.bytes.size();
  events_.push_back(std::move(event));
  if (held_bytes_ > most_held_bytes) give_up_outermost();
}

const Judge::Event* Judge::next() {
  if (events_.empty() || events_.front().is_undecided) return nullptr;
  taken_ = std::move(events_.front());
  events_.pop_front();
  events_taken_++;
  held_bytes_ -= sizeof taken_ + taken_.bytes.size();
  return &taken_;
}

/// The time since the function's last start. Zero for a recursive call, and if a start may have been missed.
uint64_t Judge::take_period(trace::FunctionId function, uint64_t time, trace::Opening opening) {
  Loop& loop = loops_[function];
  if (loop.open_calls++ > 0 || opening != trace::Opening::called) return 0;
  const TraceSwitch* tracing = selection_->lateness().tracing;
  const uint64_t gaps = gaps_ + (tracing ? tracing->changes_until(time) : 0);
  const uint64_t last_start = std::exchange(loop.last_start, time).value_or(time);
  return std::exchange(loop.gaps, gaps) == gaps ? time - std::min(time, last_start) : 0;
}

/// Decides the rules with `late=` as far as that does, and puts a mark before a call that is late for any.
void Judge::test_lateness(Call& call, uint64_t time, trace::Opening opening) {
  const uint64_t period = take_period(call.function, time, opening);
  bool is_late = false;
  for_each_rule(*selection_, call.untested, [&](const ConditionalRule& each, uint32_t bit) {
    if (!each.rule.late) return;
    const bool holds = period > each.rule.late;
    is_late |= holds;
    if (!holds || !each.condition) call.untested &= ~bit;
    if (holds && !each.condition) call.met |= bit;
  });
  const std::optional<trace::FunctionId> mark = selection_->lateness().mark;
  if (!is_late || !mark) return;
  push({.kind = Event::entry,
        .how = static_cast<uint32_t>(trace::Opening::called),
        .time = time,
        .function = *mark});
  push({.kind = Event::attachment,
        .how = trace::format::arguments,
        .time = time,
        .bytes = fmt::format("\"late: {} since the last start\"", format_duration(period))});
  push({.kind = Event::exit, .how = static_cast<uint32_t>(trace::Ending::returned), .time = time});
}

void Judge::enter(trace::FunctionId function, uint64_t time, trace::Opening opening) {
  settle();
  depth_++;
  const uint32_t conditions = selection_->actions(function).conditions;
  awaits_arguments_ = conditions != 0;
  if (finds_late_calls_) gaps_ += describe(selection_->pseudo_kind(function)).time == trace::PseudoTime::gap;
  if (conditions) {
    Call call{function, depth_, 0, conditions};
    if (finds_late_calls_) test_lateness(call, time, opening);
    call.entry = events_taken_ + events_.size();
    calls_.push_back(std::move(call));
  }
  push({.kind = Event::entry,
        .how = static_cast<uint32_t>(opening),
        .time = time,
        .function = function,
        .is_undecided = awaits_arguments_});
}

void Judge::attach(trace::format::Attachment kind, uint64_t time, std::string_view bytes) {
  if (!calls_.empty() && calls_.back().depth == depth_) {
    if (is_result(kind)) calls_.back().result = {kind, std::string(bytes)};
    if (is_arguments(kind) && awaits_arguments_) {
      calls_.back().arguments = {kind, std::string(bytes)};
      settle();
    }
  }
  push({.kind = Event::attachment, .how = kind, .time = time, .bytes = std::string(bytes)});
}

void Judge::settle() {
  if (!std::exchange(awaits_arguments_, false)) return;
  Call& call = calls_.back();
  call.met |= test(call, false);
  for_each_rule(*selection_, call.untested, [&](const ConditionalRule& each, uint32_t /*bit*/) {
    call.is_held |= holds_calls_ && acts_from_entry(each.rule.actions);
  });
  if (!call.is_held) decide_entry(call, 0);
}

void Judge::leave(uint64_t time, trace::Ending ending) {
  if (depth_ == 0) return;
  settle();
  Event event{.kind = Event::exit, .how = static_cast<uint32_t>(ending), .time = time};
  if (!calls_.empty() && calls_.back().depth == depth_) {
    Call& call = calls_.back();
    const uint32_t met = test(call, true);
    if (call.is_held) decide_entry(call, met);
    event.function = call.function;
    event.verdict = verdict_for(call, met);
    event.switches = selection_->possible_flags({.conditions = met}) & Actions::switches;
    if (finds_late_calls_) loops_[call.function].open_calls--;
    calls_.pop_back();
  }
  depth_--;
  push(std::move(event));
}

/// Returns those of the untested conditions that it meets. Only one that needs the result stays untested.
uint32_t Judge::test(Call& call, bool is_final) {
  const Condition::Finder find = [this, &call](const values::Operand& operand) -> values::Found {
    const auto& [kind, bytes] = operand.is_of_result() ? call.result : call.arguments;
    if (kind == trace::format::arguments || kind == trace::format::result)
      return look_up_in_text(operand, bytes);
    if (bytes.empty() || !layouts_) return {};
    try {
      ByteReader in(as_bytes(bytes));
      const values::Layout* layout = layouts_(in.varint());
      if (!layout) return {};
      snapshot_.load(*layout, as_text(in.rest()));
      return look_up(operand, *layout, snapshot_);
    } catch (const Error&) { // They were cut short.
      return {};
    }
  };
  uint32_t met = 0;
  for_each_rule(*selection_, call.untested, [&](ConditionalRule& each, uint32_t bit) {
    const std::optional<bool> outcome = each.condition->test(find);
    if (!outcome && !is_final && each.condition->needs_result()) return;
    note(outcome ? each.has_been_decided : each.has_lacked_value);
    call.untested &= ~bit;
    if (outcome.value_or(false)) met |= bit;
  });
  return met;
}

void Judge::decide_entry(Call& call, uint32_t met_at_exit) {
  Event& entry = events_[static_cast<size_t>(call.entry - events_taken_)];
  entry.verdict = verdict_for(call, met_at_exit);
  entry.is_undecided = call.is_held = false;
}

Judge::Verdict Judge::verdict_for(const Call& call, uint32_t met_at_exit) {
  if (!call.met && !met_at_exit) return 0;
  const auto [known, is_new] =
      known_verdicts_.try_emplace({call.function, call.met, met_at_exit}, verdicts_.size() + 1);
  if (!is_new) return known->second;
  Actions& actions = verdicts_.emplace_back(selection_->actions_if(call.function, call.met | met_at_exit));
  // Those that a result sets off go with the exit.
  actions.flags &= ~Actions::switches | selection_->actions_if(call.function, call.met).flags;
  return known->second;
}

/// Keeps the call: it counts as meeting the conditions of -F, and no others.
void Judge::give_up_outermost() {
  const auto call = std::ranges::find_if(calls_, &Call::is_held);
  if (call == calls_.end() || call->entry != events_taken_) return;
  uint32_t taken_as_met = 0;
  for_each_rule(*selection_, call->untested, [&](ConditionalRule& each, uint32_t bit) {
    if (!acts_from_entry(each.rule.actions)) return;
    note(each.has_waited_too_long);
    if (each.rule.actions.has(Actions::filter)) taken_as_met |= bit;
  });
  decide_entry(*call, taken_as_met);
}

} // namespace tracer::select
