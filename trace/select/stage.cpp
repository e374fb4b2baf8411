#include "trace/select/stage.h"

namespace tracer::select {
namespace {

using trace::PlainEvent;

/// Of those in `mask`. An exit has none.
[[gnu::always_inline]] inline unsigned flags_of(std::span<const Actions> actions, PlainEvent event,
                                                unsigned mask) {
  const auto if_entry = static_cast<uint32_t>(~event.exit_mask());
  return actions[event.subject & if_entry].flags & mask & if_entry;
}

} // namespace

void Stage::apply(const Actions& actions, Frame& frame) const {
  if (actions.has(Actions::notrace)) frame.scope = Scope::excluded;
  if (actions.has(Actions::filter) && frame.scope != Scope::excluded) {
    frame.scope = Scope::inside;
    frame.levels_left = selection_->options().depth;
  }
  if (actions.has(Actions::sets_depth) && (!actions.only_lowers_depth || actions.depth < frame.levels_left))
    frame.levels_left = actions.depth;
  if (actions.has(Actions::sets_time)) frame.min_duration = actions.time;
  if (actions.has(Actions::sets_size)) frame.min_size = actions.min_size;
  if (frame.opening == trace::Opening::called) fire_switches(actions.flags, frame.start);
}

void Stage::fire_switches(unsigned flags, uint64_t time) const {
  for (const auto trigger : {Actions::trace_on, Actions::trace_off, Actions::finish})
    if (flags & trigger) selection_->fire(trigger, time);
}

/// Whether that was recorded only in case the call would meet a condition, which it hasn't.
bool Stage::is_unasked(const Frame& frame, Actions::Flag what) const {
  return !actions_of(frame.function, frame.verdict).has(what) &&
         selection_->possible_flags(selection_->actions(frame.function)) & what;
}

bool Stage::is_unasked_reading(trace::FunctionId function) const {
  const trace::PseudoKind kind = selection_->pseudo_kind(function);
  return (kind == trace::PseudoKind::read || kind == trace::PseudoKind::diff) && stack_.size() > 1 &&
         is_unasked(stack_.back(), Actions::reads);
}

bool Stage::hold_or_drop_events() {
  constexpr size_t most_held = 4096;
  const Frame& frame = stack_.back();
  const size_t caller = stack_.size() - 2;
  while (!held_events_.empty() && held_events_.back().frame > caller) held_events_.pop_back();
  if (!frame.shown || !goes_with_call(selection_->pseudo_kind(frame.function))) return true;
  if (caller < released_ || held_events_.size() == most_held) return false;
  held_events_.push_back(
      {caller, frame.function, frame.start, frame.held_attachments ? held_.back().bytes : ""});
  return true;
}

/// Readers step over whatever is shorter than -t without a look, and the recorder must agree with them. What
/// starts while tracing is off is part of that gap.
bool Stage::must_keep_time(const Frame& event, uint64_t duration) const {
  return is_wait_or_gap(selection_->pseudo_kind(event.function)) &&
         duration >= selection_->options().min_duration && selection_->tracing().is_on(event.start);
}

/// Scans the start of `run` for as long as no rule makes a difference, and its whole calls are either all
/// shown at once or all left out. Returns which.
bool Stage::scan_alike_calls(const trace::PlainRun& run, trace::RunScan& scan) const {
  const Frame& caller = stack_.back();
  const bool opens_scope = caller.scope == Scope::outside &&
                           flags_of(selection_->all_actions(), run.events.front(), Actions::filter);
  const bool is_in_scope = opens_scope || (caller.scope == Scope::inside && caller.levels_left > 0);
  const bool is_shown = is_being_judged() || (!holds_back_callees() && is_in_scope &&
                                              selection_->tracing().first_time(true, run.origin) <= run.end);
  is_shown ? scan_shown_calls(run, opens_scope, scan) : scan_hidden_calls(run, scan);
  return is_shown;
}

void Stage::scan_shown_calls(const trace::PlainRun& run, bool opens_scope, trace::RunScan& scan) const {
  const auto actions = selection_->all_actions();
  const Frame& caller = stack_.back();
  const uint32_t depth = selection_->options().depth;
  const bool are_alike = !is_being_judged() && caller.min_size == 0 &&
                         selection_->tracing().first_time(false, run.origin) > run.end;
  const size_t levels = !are_alike ? 0 : opens_scope ? depth : caller.levels_left;
  // In scope, all that -F does is to count the levels afresh.
  const bool counts_levels = depth != UINT32_MAX || selection_->uses(Actions::sets_depth);
  const unsigned rules = counts_levels ? UINT16_MAX : ~Actions::filter;
  if (opens_scope)
    scan.scan(run.origin, run.events, levels, [=](PlainEvent event, uint64_t /*duration*/, size_t level) {
      const bool must_open = level == 0 && event.subject != PlainEvent::exit;
      return must_open ? flags_of(actions, event, UINT16_MAX) != Actions::filter
                       : flags_of(actions, event, rules) != 0;
    });
  else
    scan.scan(run.origin, run.events, levels, [=](PlainEvent event, uint64_t /*duration*/, size_t /*level*/) {
      return flags_of(actions, event, rules) != 0;
    });
}

void Stage::scan_hidden_calls(const trace::PlainRun& run, trace::RunScan& scan) const {
  const auto actions = selection_->all_actions();
  const uint64_t min_duration = stack_.back().min_duration;
  const uint64_t too_long = min_duration > 0 ? min_duration : UINT64_MAX;
  const unsigned more_than_hiding = ~(Actions::hide | Actions::notrace |
                                      (holds_back_callees() ? Actions::filter | Actions::sets_depth : 0));
  if (selection_->uses(more_than_hiding))
    scan.scan(run.origin, run.events, SIZE_MAX, [=](PlainEvent event, uint64_t duration, size_t /*level*/) {
      return flags_of(actions, event, more_than_hiding) != 0 || duration >= too_long;
    });
  else
    scan.scan(
        run.origin, run.events, SIZE_MAX,
        [=](PlainEvent /*event*/, uint64_t duration, size_t /*level*/) { return duration >= too_long; });
}

/// For a call whose entry has gone to the sink already.
void Stage::enter_passed(trace::FunctionId function, uint64_t time) {
  struct {
    void enter(trace::FunctionId /*function*/, uint64_t /*time*/, trace::Opening /*opening*/) {}
    void leave(uint64_t /*time*/, trace::Ending /*ending*/) {}
    void attach(trace::format::Attachment /*kind*/, uint64_t /*time*/, std::string_view /*bytes*/) {}
  } nowhere;
  enter(nowhere, function, time);
}

} // namespace tracer::select
