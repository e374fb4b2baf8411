#pragma once

#include "trace/format.h"
#include "trace/select/selection.h"

#include <optional>

namespace tracer::select {

/// Filters one thread's calls: nested entries and exits go in, and nested ones come out, in time order.
/// The recorder and the readers both use it, so that they agree. Its memory follows the stack's depth.
///
/// An entry is held back until the call, or one beneath it, has passed -t and -C.
/// `Sink` has `enter`, `leave` and `attach` as `trace::ChunkEncoder` does.
/// If it has `caller(function, time)`, it gets the backtraces that triggers ask for.
class Stage {
public:
  explicit Stage(const Selection& selection) : selection_(&selection) {
    stack_.push_back({.min_duration = selection.options().min_duration,
                      .levels_left = selection.options().depth,
                      .scope = selection.uses(Actions::filter) ? Scope::outside : Scope::inside});
  }

  template <typename Sink>
  void enter(Sink& sink, trace::FunctionId function, uint64_t time,
             trace::Opening opening = trace::Opening::called) {
    const Actions& actions = selection_->actions(function);
    Frame& frame = stack_.emplace_back(stack_.back());
    frame.start = time;
    frame.function = function;
    frame.opening = opening;
    frame.holds_arguments = false;
    result_.reset();
    if (actions.flags != 0) apply(actions, frame);
    frame.shown = frame.scope == Scope::inside && frame.levels_left > 0 && !actions.has(Actions::hide) &&
                  selection_->tracing().is_on(time);
    frame.levels_left -= frame.shown;
    if (must_be_shown(actions, frame, 0)) release(sink);
  }

  /// Ignored if no call is open.
  template <typename Sink>
  void leave(Sink& sink, uint64_t time, trace::Ending ending = trace::Ending::returned) {
    if (stack_.size() == 1) return;
    const Frame& frame = stack_.back();
    const Actions& actions = selection_->actions(frame.function);
    const uint64_t duration = time - std::min(time, frame.start);
    if (released_ < stack_.size() && must_be_shown(actions, frame, duration)) release(sink);
    if (released_ == stack_.size()) {
      --released_;
      if (result_) sink.attach(result_->kind, time, result_->bytes);
      if (frame.shown) sink.leave(time, ending);
    } else if (frame.holds_arguments) {
      held_arguments_.pop_back();
    }
    result_.reset();
    stack_.pop_back();
    const bool has_ended = ending == trace::Ending::returned || ending == trace::Ending::unwound;
    if (actions.has(Actions::snapshot) && has_ended && duration >= actions.snapshot_after)
      selection_->fire(Actions::snapshot, time);
  }

  /// Values of the innermost call: its arguments right after `enter`, or its result right before `leave`.
  template <typename Sink>
  void attach(Sink& sink, trace::format::Attachment kind, uint64_t time, std::string_view bytes) {
    Frame& frame = stack_.back();
    if (!frame.shown || !selection_->options().values) return;
    if (is_result(kind)) {
      result_ = {kind, std::string(bytes)};
    } else if (released_ == stack_.size()) {
      sink.attach(kind, time, bytes);
    } else if (!frame.holds_arguments) {
      frame.holds_arguments = true;
      held_arguments_.push_back({kind, std::string(bytes)});
    }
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
    trace::FunctionId function = 0;
    uint32_t levels_left = 0;
    Scope scope = Scope::inside;
    trace::Opening opening = trace::Opening::called;
    bool shown = false;
    bool holds_arguments = false;
  };

  struct HeldValues {
    trace::format::Attachment kind;
    std::string bytes;
  };

  void apply(const Actions& actions, Frame& frame) const;

  bool must_be_shown(const Actions& actions, const Frame& frame, uint64_t duration) const {
    const bool is_wanted = actions.has(Actions::caller) || !selection_->uses(Actions::caller);
    return (is_wanted && duration >= frame.min_duration) || actions.has(Actions::trace);
  }

  template <typename Sink>
  void release(Sink& sink) {
    for (size_t next_arguments = 0; released_ < stack_.size(); ++released_) {
      const Frame& frame = stack_[released_];
      if (!frame.shown) continue;
      if constexpr (requires { sink.caller(frame.function, frame.start); }) {
        if (selection_->actions(frame.function).has(Actions::backtrace))
          for (size_t i = 1; i < released_; ++i) sink.caller(stack_[i].function, frame.start);
      }
      sink.enter(frame.function, frame.start, frame.opening);
      if (!frame.holds_arguments) continue;
      const HeldValues& arguments = held_arguments_[next_arguments++];
      sink.attach(arguments.kind, frame.start, arguments.bytes);
    }
    held_arguments_.clear();
  }

  const Selection* selection_;
  std::vector<Frame> stack_; ///< The first frame is no call: it holds the limits of the options.
  size_t released_ = 1;      ///< The frames below this are no longer held back.
  std::vector<HeldValues> held_arguments_; ///< Outermost first.
  std::optional<HeldValues> result_;
};

} // namespace tracer::select
