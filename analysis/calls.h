// Rebuilds calls from events, for a visitor:
//
//     struct Visitor {
//       void enter(const Call& call); // `end`, `ending` and `callee_time` aren't known yet.
//       void leave(const Call& call);
//     };
//
// Every call that is entered is left, innermost first. A visitor may also have
//
//       void arguments(const Call& call, std::string_view text); // After `enter`, if they were recorded.
//       void result(const Call& call, std::string_view text);    // Before `leave`.
//       void values(const Call& call, trace::StoredValues values); // Either, without the cost of the text.
//       void caller(ThreadId, FunctionId, uint64_t time);        // For the backtraces of triggers.
//       void call_site(const Call& call, uint64_t id);           // After the arguments: see `call_line`.
//       void color(const Call& call, uint32_t conditions);       // After `enter`: see `actions_if`.
#pragma once

#include "analysis/thread_merger.h"
#include "analysis/trace_view.h"
#include "trace/hidden_time.h"
#include "trace/value_text.h"

namespace tracer::analysis {

/// A call, or the stretch of one between two switches of its fiber.
struct Call {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t callee_time = 0; ///< Of the callees that are shown, and of the waits and gaps that aren't.
  trace::FunctionId function = 0;
  trace::ThreadId thread = 0;
  uint32_t depth = 0; ///< Zero for the outermost.
  trace::Opening opening = trace::Opening::called;
  trace::Ending ending = trace::Ending::returned;

  /// Only a lower bound unless `is_timed()`.
  uint64_t duration() const { return end - start; }
  uint64_t self_time() const { return duration() - callee_time; }
  bool is_timed() const { return ending != trace::Ending::unknown; }
  /// Whether its duration counts towards its function's average, extremes and percentiles.
  bool is_sample() const { return is_timed() && opening != trace::Opening::inherited; }
  /// False if it is counted elsewhere: where its fiber first ran, or in the parent process.
  bool is_new() const { return is_new_call(opening); }
};

/// One thread's open calls.
class CallStack {
public:
  CallStack(const trace::Catalog& catalog, trace::ThreadId thread) : thread_(thread), text_(catalog) {}

  /// Not inlined, so that its loop has the registers to itself.
  template <typename Visitor>
  [[gnu::noinline]] void feed(std::span<const trace::Event> events, const trace::EventReader& reader,
                              Visitor& visitor) {
    using Kind = trace::Event::Kind;
    if (calls_.size() <= depth_ + events.size()) calls_.resize(depth_ + events.size() + 1);
    Call* top = &calls_[depth_];
    uint32_t depth = depth_;
    for (const trace::Event& event : events) {
      if (event.kind == Kind::entry) {
        *++top = {event.time, event.time, 0, event.function, thread_, depth++, event.opening()};
        visitor.enter(*top);
      } else if (event.kind == Kind::exit) {
        top->end = event.time;
        top->ending = event.ending();
        top[-1].callee_time += top->duration();
        visitor.leave(*top--);
        --depth;
      } else {
        annotate(event, depth > 0 ? top : nullptr, reader, visitor);
      }
    }
    depth_ = depth;
  }

  bool empty() const { return depth_ == 0; }
  /// The outermost first.
  std::span<const Call> open_calls() const { return std::span(calls_).subspan(empty() ? 0 : 1, depth_); }

private:
  template <typename Visitor>
  void annotate(const trace::Event& event, Call* call, const trace::EventReader& reader, Visitor& visitor) {
    using Kind = trace::Event::Kind;
    if constexpr (requires { &Visitor::caller; })
      if (event.kind == Kind::caller) visitor.caller(thread_, event.function, event.time);
    if (event.kind == Kind::caller || !call) return;
    if (event.kind == Kind::hidden_time) {
      const uint64_t hidden = trace::hidden_nanoseconds(reader.bytes(event));
      call->callee_time = std::min(call->callee_time + hidden, event.time - call->start);
      return;
    }
    if constexpr (requires { &Visitor::color; })
      if (event.kind == Kind::color) visitor.color(*call, event.function);
    if constexpr (requires { &Visitor::call_site; })
      if (event.kind == Kind::call_site) visitor.call_site(*call, trace::call_site_id(reader.bytes(event)));
    if (event.kind != Kind::arguments && event.kind != Kind::result) return;
    [[maybe_unused]] const auto stored = [&] { return trace::StoredValues{event.how, reader.bytes(event)}; };
    if constexpr (requires { &Visitor::values; }) visitor.values(*call, stored());
    if constexpr (requires { &Visitor::arguments; })
      if (event.kind == Kind::arguments) visitor.arguments(*call, text_.of(stored()));
    if constexpr (requires { &Visitor::result; })
      if (const auto text = event.kind == Kind::result ? text_.of(stored()) : ""; !text.empty())
        visitor.result(*call, text);
  }

  std::vector<Call> calls_; ///< The first stands in for the caller of the outermost calls.
  uint32_t depth_ = 0;
  trace::ThreadId thread_;
  trace::ValueText text_;
};

/// Visits a thread a few hundred calls at a time, for those who have other things to do in between.
class ThreadWalk {
public:
  ThreadWalk(TraceView& view, trace::ThreadId thread, const trace::ReadHints& hints = {})
      : reader_(view.read(thread, hints)), stack_(view.catalog(), thread) {}

  /// False if nothing was left.
  template <typename Visitor>
  bool step(Visitor& visitor) {
    const auto events = reader_->next();
    if (events.empty()) return false;
    stack_.feed(events, *reader_, visitor);
    time_ = events.back().time;
    return true;
  }

  /// Of the last event so far.
  uint64_t time() const { return time_; }
  std::span<const Call> open_calls() const { return stack_.open_calls(); }

private:
  std::unique_ptr<trace::EventReader> reader_;
  CallStack stack_;
  uint64_t time_ = 0;
};

template <typename Visitor>
void walk_thread(TraceView& view, trace::ThreadId thread, Visitor& visitor,
                 const trace::ReadHints& hints = {}) {
  ThreadWalk walk(view, thread, hints);
  while (walk.step(visitor)) continue;
}

/// One whole thread after another, which is the quickest way, with a progress bar if it takes long.
template <typename Visitor>
void walk_by_thread(TraceView& view, Visitor& visitor) {
  Progress progress("Reading the trace", view.unfiltered_calls());
  for (const trace::ThreadId thread : view.threads())
    walk_thread(view, thread, visitor, {.progress = &progress});
}

/// All threads at once, interleaved as they ran. Tasks come whole, in the order of their starts.
template <typename Visitor>
void walk_in_time_order(TraceView& view, Visitor& visitor, const trace::ReadHints& hints = {}) {
  std::vector<std::unique_ptr<CallStack>> stacks(view.catalog().threads.size());
  ThreadMerger merger(view.catalog(), view.threads(), [&](auto thread) { return view.read(thread, hints); });
  while (const auto run = merger.next()) {
    auto& stack = stacks[run->thread];
    if (!stack) stack = std::make_unique<CallStack>(view.catalog(), run->thread);
    stack->feed(run->events, run->reader, visitor);
    if (stack->empty()) stack.reset();
  }
}

} // namespace tracer::analysis
