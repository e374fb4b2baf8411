#pragma once

#include "trace/hidden_time.h"
#include "trace/run_scan.h"
#include "trace/select/judge.h"
#include "trace/value_run.h"

#include <optional>
#include <utility>

namespace tracer::select {

/// Filters one thread's calls: nested entries and exits go in, and nested ones come out, in time order.
/// The recorder and the readers both use it, so that they agree. Its memory follows the stack's depth.
///
/// An entry is held back until the call, or one beneath it, has passed -t and -C.
/// The time of a wait or a gap that is left out goes to the innermost shown call, as `format::hidden_time`.
/// `Sink` has `enter`, `leave` and `attach` as `trace::ChunkEncoder` does.
/// If it has `caller(function, time)`, it gets the backtraces that triggers ask for. If it has
/// `color(conditions, time)`, it is told of each call that conditions give a colour.
class Stage {
public:
  /// `layouts` are for conditions.
  explicit Stage(const Selection& selection, LayoutFinder layouts = {}) : selection_(&selection) {
    if (selection.uses(Actions::conditional)) judge_.emplace(selection, std::move(layouts));
    stack_.push_back({.min_duration = selection.options().min_duration,
                      .levels_left = selection.options().depth,
                      .min_size = selection.uses(Actions::sets_size) ? selection.options().min_size : 0,
                      .scope = selection.uses(Actions::filter) ? Scope::outside : Scope::inside});
  }

  template <typename Sink>
  void enter(Sink& sink, trace::FunctionId function, uint64_t time,
             trace::Opening opening = trace::Opening::called) {
    if (!judge_) [[likely]]
      return open(sink, function, time, opening, 0);
    judge_->enter(function, time, opening);
    take_judged(sink);
  }

  /// Ignored if no call is open.
  template <typename Sink>
  void leave(Sink& sink, uint64_t time, trace::Ending ending = trace::Ending::returned) {
    if (!judge_) [[likely]]
      return close(sink, time, ending);
    judge_->leave(time, ending);
    take_judged(sink);
  }

  /// Of the innermost call: its arguments and its site right after `enter`, or its result right before
  /// `leave`.
  template <typename Sink>
  void attach(Sink& sink, trace::format::Attachment kind, uint64_t time, std::string_view bytes) {
    if (!judge_) [[likely]]
      return annotate(sink, kind, time, bytes);
    judge_->attach(kind, time, bytes);
    take_judged(sink);
  }

  /// A stage with its sink, as a sink.
  template <typename Sink>
  struct OneByOne {
    Stage& stage;
    Sink& sink;

    void enter(trace::FunctionId function, uint64_t time, trace::Opening opening) {
      stage.enter(sink, function, time, opening);
    }
    void leave(uint64_t time, trace::Ending ending) { stage.leave(sink, time, ending); }
    void attach(trace::format::Attachment kind, uint64_t time, std::string_view bytes) {
      stage.attach(sink, kind, time, bytes);
    }
  };

  /// Has the same result as `enter`, `attach` and `leave` for each event. `Sink` needs an `append` for both
  /// kinds of run.
  template <typename Sink>
  void append(Sink& sink, trace::ValueRun run) {
    OneByOne<Sink> one_by_one{*this, sink};
    if (!run.is_plain() && (judge_ || !selection_->options().values)) return run.send_to(one_by_one);
    const auto send = [&](const trace::PlainEvent& event, uint64_t time) {
      run.is_plain() ? event.send_to(one_by_one, time)
                     : run.take({time - event.step, {&event, 1}, time}).send_to(one_by_one);
    };
    trace::RunScan scan;
    for (trace::PlainRun rest = run.calls; !rest.events.empty();) {
      const bool is_shown = scan_alike_calls(rest, scan);
      const trace::PlainRun& passed = scan.passed();
      if (is_shown && !passed.events.empty())
        run.is_plain() ? sink.append(passed) : sink.append(run.take(passed));
      for (const auto& call : scan.open_calls())
        is_shown ? enter_passed(call.function, call.start) : send(rest.events[call.index], call.start);
      if (passed.events.size() == rest.events.size()) return;
      const trace::PlainEvent& next = rest.events[passed.events.size()];
      rest.origin = passed.end + next.step;
      rest.events = rest.events.subspan(passed.events.size() + 1);
      send(next, rest.origin);
    }
  }

  /// The open calls have lasted until `time`: passes on those that -t no longer holds back. Returns the time
  /// before which `sink` will get no further event.
  template <typename Sink>
  uint64_t catch_up(Sink& sink, uint64_t time) {
    if (judge_) {
      judge_->settle();
      take_judged(sink);
      time = std::min(time, judge_->held_since().value_or(time));
    }
    for (size_t count = stack_.size(); count > released_; count--) {
      const Frame& frame = stack_[count - 1];
      if (must_be_shown(actions_of(frame.function, frame.verdict), frame, time - std::min(time, frame.start)))
        release(sink, count);
    }
    for (const Frame& held : std::span(stack_).subspan(released_))
      if (held.shown) return std::min(time, held.start);
    return time;
  }

  /// Whether a call that starts now is in scope, or may turn out to be.
  bool is_showing(uint64_t time) const {
    if (is_being_judged()) return true;
    return stack_.back().scope == Scope::inside && stack_.back().levels_left > 0 &&
           selection_->tracing().is_on(time);
  }

private:
  enum class Scope : uint8_t {
    outside, ///< Not yet under a function of -F.
    inside,
    excluded, ///< Under a function of -N.
  };

  /// A call, and the limits for the calls beneath it.
  struct Frame {
    uint64_t start = 0;
    uint64_t min_duration = 0;
    uint64_t hidden_time = 0; ///< From beneath it, while it is held back.
    trace::FunctionId function = 0;
    Judge::Verdict verdict = 0;
    uint32_t levels_left = 0;
    uint32_t min_size = 0; ///< Only if a trigger sets it. Otherwise the selection hides small functions.
    Scope scope = Scope::inside;
    trace::Opening opening = trace::Opening::called;
    bool shown = false;
    uint8_t held_attachments = 0;
    bool is_in_shown_call = false; ///< Or is one.
  };

  struct HeldValues {
    trace::format::Attachment kind;
    std::string bytes;
  };

  /// An instant that waits for the call around it: see `trace::goes_with_call`.
  struct HeldEvent {
    size_t frame;
    trace::FunctionId function;
    uint64_t time;
    std::string arguments;
  };

  /// For the end of a call that is held back. Returns false if it is an event that has to be shown now.
  bool settle_held_events() { return !selection_->has_lasting_instants() || hold_or_drop_events(); }
  bool hold_or_drop_events();
  /// The arguments, and the call's site.
  static constexpr uint8_t most_held_attachments = 2;

  const Actions& actions_of(trace::FunctionId function, Judge::Verdict verdict) const {
    return verdict ? judge_->actions(function, verdict) : selection_->actions(function);
  }
  void apply(const Actions& actions, Frame& frame) const;
  void fire_switches(unsigned flags, uint64_t time) const;
  bool is_unasked(const Frame& frame, Actions::Flag what) const;
  bool is_unasked_reading(trace::FunctionId function) const;
  bool must_keep_time(const Frame& event, uint64_t duration) const;
  bool scan_alike_calls(const trace::PlainRun& run, trace::RunScan& scan) const;
  void scan_shown_calls(const trace::PlainRun& run, bool opens_scope, trace::RunScan& scan) const;
  void scan_hidden_calls(const trace::PlainRun& run, trace::RunScan& scan) const;
  bool is_being_judged() const { return judge_ && judge_->held_since(); }
  bool holds_back_callees() const {
    return stack_.back().min_duration > 0 || selection_->uses(Actions::caller);
  }
  void enter_passed(trace::FunctionId function, uint64_t time);

  bool must_be_shown(const Actions& actions, const Frame& frame, uint64_t duration) const {
    const bool is_wanted = actions.has(Actions::caller) || !selection_->uses(Actions::caller);
    return (is_wanted && duration >= frame.min_duration) || actions.has(Actions::trace);
  }

  template <typename Sink>
  void open(Sink& sink, trace::FunctionId function, uint64_t time, trace::Opening opening,
            Judge::Verdict verdict) {
    const Actions& actions = actions_of(function, verdict);
    Frame& frame = stack_.emplace_back(stack_.back());
    frame.start = time;
    frame.function = function;
    frame.opening = opening;
    frame.verdict = verdict;
    frame.held_attachments = 0;
    frame.hidden_time = 0;
    result_.reset();
    if (actions.flags != 0) apply(actions, frame);
    frame.shown = frame.scope == Scope::inside && frame.levels_left > 0 && !actions.has(Actions::hide) &&
                  selection_->tracing().is_on(time) && !actions.is_smaller_than(frame.min_size);
    frame.levels_left -= frame.shown;
    frame.is_in_shown_call |= frame.shown;
    if (must_be_shown(actions, frame, 0)) release(sink, stack_.size());
  }

  template <typename Sink>
  void close(Sink& sink, uint64_t time, trace::Ending ending) {
    if (stack_.size() == 1) return;
    Frame& frame = stack_.back();
    const trace::FunctionId function = frame.function;
    const Judge::Verdict verdict = frame.verdict;
    const uint64_t duration = time - std::min(time, frame.start);
    if (released_ < stack_.size() &&
        (must_be_shown(actions_of(function, verdict), frame, duration) || !settle_held_events()))
      release(sink, stack_.size());
    const bool is_released = released_ == stack_.size();
    if (is_released && frame.shown) {
      trace::attach_hidden_time(sink, time, std::exchange(frame.hidden_time, 0));
      if (result_) sink.attach(result_->kind, time, result_->bytes);
      sink.leave(time, ending);
    } else if (selection_->pseudo_kind(frame.function) != trace::PseudoKind::none) [[unlikely]] {
      if (must_keep_time(frame, duration)) frame.hidden_time = duration;
    }
    if (!is_released && frame.held_attachments) held_.resize(held_.size() - frame.held_attachments);
    released_ -= is_released;
    const uint64_t hidden_time = frame.hidden_time;
    result_.reset();
    stack_.pop_back();
    if (hidden_time > 0) [[unlikely]]
      hide(sink, time, hidden_time);
    const Actions& actions = actions_of(function, verdict); // Only now, since the sink may add a function.
    const bool has_ended = ending == trace::Ending::returned || ending == trace::Ending::unwound;
    if (actions.has(Actions::snapshot) && has_ended && duration >= actions.snapshot_after)
      selection_->fire(Actions::snapshot, time);
  }

  template <typename Sink>
  void annotate(Sink& sink, trace::format::Attachment kind, uint64_t time, std::string_view bytes) {
    if (kind == trace::format::hidden_time) return hide(sink, time, trace::hidden_nanoseconds(bytes));
    Frame& frame = stack_.back();
    const bool is_wanted = kind == trace::format::call_site
                               ? selection_->options().call_sites || !is_unasked(frame, Actions::call_site)
                               : selection_->options().values || is_about_future(kind);
    if (!frame.shown || !is_wanted) return;
    if (is_result(kind)) {
      result_ = {kind, std::string(bytes)};
    } else if (released_ == stack_.size()) {
      sink.attach(kind, time, bytes);
    } else if (frame.held_attachments < most_held_attachments) {
      frame.held_attachments++;
      held_.push_back({kind, std::string(bytes)});
    }
  }

  template <typename Sink>
  [[gnu::noinline]] void take_judged(Sink& sink) {
    while (const Judge::Event* event = judge_->next()) {
      if (skips_reading_ || (event->kind == Judge::Event::entry && is_unasked_reading(event->function))) {
        skips_reading_ = event->kind != Judge::Event::exit;
      } else if (event->kind == Judge::Event::entry) {
        open(sink, event->function, event->time, static_cast<trace::Opening>(event->how), event->verdict);
      } else if (event->kind == Judge::Event::attachment) {
        annotate(sink, trace::format::Attachment{event->how}, event->time, event->bytes);
      } else {
        stack_.back().verdict = event->verdict;
        close(sink, event->time, static_cast<trace::Ending>(event->how));
        fire_switches(event->switches, event->time);
      }
    }
  }

  template <typename Sink>
  void hide(Sink& sink, uint64_t time, uint64_t nanoseconds) {
    Frame& frame = stack_.back();
    if (!frame.is_in_shown_call) return;
    frame.hidden_time += nanoseconds;
    if (released_ == stack_.size())
      trace::attach_hidden_time(sink, time, std::exchange(frame.hidden_time, 0));
  }

  /// Passes on the entries of the first `count` frames.
  template <typename Sink>
  void release(Sink& sink, size_t count) {
    auto next_held = held_.begin();
    for (; released_ < count; release_events(sink), ++released_) {
      const Frame& frame = stack_[released_];
      if (!frame.shown) continue;
      if constexpr (requires { sink.caller(frame.function, frame.start); }) {
        if (actions_of(frame.function, frame.verdict).has(Actions::backtrace))
          for (size_t i = 1; i < released_; ++i) sink.caller(stack_[i].function, frame.start);
      }
      sink.enter(frame.function, frame.start, frame.opening);
      if constexpr (requires { sink.color(0U, frame.start); }) {
        if (const Actions& actions = actions_of(frame.function, frame.verdict);
            frame.verdict && !actions.color.empty())
          sink.color(actions.conditions, frame.start);
      }
      for (uint8_t i = 0; i < frame.held_attachments; i++, ++next_held)
        sink.attach(next_held->kind, frame.start, next_held->bytes);
    }
    held_.erase(held_.begin(), next_held);
  }

  template <typename Sink>
  void release_events(Sink& sink) {
    auto event = held_events_.begin();
    for (; event != held_events_.end() && event->frame == released_; ++event) {
      sink.enter(event->function, event->time, trace::Opening::called);
      if (!event->arguments.empty()) sink.attach(trace::format::arguments, event->time, event->arguments);
      sink.leave(event->time, trace::Ending::returned);
    }
    held_events_.erase(held_events_.begin(), event);
  }

  const Selection* selection_;
  std::vector<Frame> stack_;           ///< The first frame is no call: it holds the limits of the options.
  size_t released_ = 1;                ///< The frames below this are no longer held back.
  std::vector<HeldValues> held_;       ///< Outermost first.
  std::vector<HeldEvent> held_events_; ///< Likewise.
  std::optional<HeldValues> result_;
  std::optional<Judge> judge_; ///< Only if there are conditions.
  bool skips_reading_ = false;
};

} // namespace tracer::select
