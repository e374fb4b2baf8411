#include "analysis/async/poll_follower.h"

#include <algorithm>
#include <utility>

namespace tracer::analysis {
namespace {

namespace states = binary::future_state;

/// Whether a poll that starts in this state is the future's first.
bool is_first_poll(binary::FutureRole role, uint8_t state) {
  return state == states::unpolled ||
         (role == binary::FutureRole::gcc_resume && state == states::gcc_initial_suspend);
}

/// Nothing if it goes on.
std::optional<Outcome> outcome_of(binary::FutureRole role, const trace::FutureSnapshot& at_entry,
                                  const trace::FutureSnapshot& at_exit) {
  if (is_coroutine(role)) {
    const bool is_over = !at_exit.is_readable || at_exit.resume_function != at_entry.resume_function;
    return is_over ? std::optional(Outcome::returned) : std::nullopt;
  }
  if (at_exit.state >= states::rust_first_await) return std::nullopt;
  return at_exit.state == states::rust_panicked ? Outcome::panicked : Outcome::returned;
}

struct PollFinder {
  void enter(const Call&) {}
  void leave(const Call&) {}
  void values(const Call&, trace::StoredValues stored) {
    has_found |= trace::format::is_result(stored.kind) && read_future(catalog, stored, true, false);
  }

  const trace::Catalog& catalog;
  bool has_found = false;
};

} // namespace

PollingThread& PollFollower::thread_of(const Call& call) {
  std::unique_ptr<PollingThread>& thread = threads_[call.thread];
  if (!thread) thread = std::make_unique<PollingThread>(futures_);
  return *thread;
}

Future::Home PollFollower::home_of(const Call& call, const trace::FutureSnapshot& seen) const {
  return {view_.catalog().threads[call.thread].pid, seen.address};
}

/// In such a gap a future may end, and another take its place and reach the same state. So none is followed
/// into one, through it or out of it.
bool PollFollower::is_gap_in_polls(const Call& call) {
  if (view_.functions().pseudo_time(call.function) != trace::PseudoTime::gap) return false;
  const auto [entry, is_new] = ever_polls_.try_emplace(call.thread);
  if (is_new) {
    PollFinder finder{view_.catalog()};
    for (ThreadWalk walk(view_, call.thread); !finder.has_found && walk.step(finder);) continue;
    entry->second = finder.has_found;
  }
  return entry->second;
}

void PollFollower::end_all(uint64_t time) {
  while (!futures_.tasks().empty()) end(futures_.tasks().front(), Outcome::unknown, time);
}

void PollFollower::enter(const Call& call) {
  if (is_gap_in_polls(call)) {
    end_all(call.start);
    ++open_gaps_;
  }
  thread_of(call).enter(call, names_.is_future(call.function));
  tracks_.count_event();
}

void PollFollower::values(const Call& call, trace::StoredValues stored) {
  using enum binary::FutureRole;
  PollingThread& thread = thread_of(call);
  const bool is_result = trace::format::is_result(stored.kind);
  const binary::FutureRole role = names_.role_of(call.function);
  const auto seen = role == none
                        ? std::nullopt
                        : read_future(view_.catalog(), stored, role != rust_drop, is_coroutine(role));
  if (!seen) return thread.attach(stored, is_result ? 0 : call.start);
  if (Poll* poll = thread.innermost_poll(); poll && poll->depth == call.depth) {
    // After a tail call, the result is that of the function that returns last.
    if (is_result && seen->address == poll->at_entry.address) poll->at_exit = seen;
  } else if (is_result) {
    return; // Its entry wasn't recorded, or its poll was cut short.
  } else if (!is_poll(role) || (role == gcc_resume && seen->state % 2 == 1)) {
    take_drop(call, *seen);
  } else if (seen->is_readable) {
    begin_poll(call, *seen);
  }
}

void PollFollower::leave(const Call& call) {
  PollingThread& thread = thread_of(call);
  if (const Poll* poll = thread.innermost_poll(); poll && poll->depth == call.depth) end_poll(thread, call);
  thread.leave(call);
  if (open_gaps_ > 0 && is_gap_in_polls(call)) {
    end_all(call.end);
    --open_gaps_;
  }
  if (call.depth == 0) threads_[call.thread].reset();
}

/// Null unless the poll goes on from where a live future's last one has left it.
Future* PollFollower::find_continued(const Call& call, const trace::FutureSnapshot& seen) {
  const binary::FutureRole role = names_.role_of(call.function);
  Future* future =
      futures_.find(home_of(call, seen), [&](const Future& each) { return each.function == call.function; });
  if (!future) return nullptr;
  const bool is_state_known = future->state && !future->polled_by;
  const bool goes_on = is_state_known ? future->state == seen.state : !is_first_poll(role, seen.state);
  if (goes_on && open_gaps_ == 0) return future;
  // Unless polls are missing, only a drop can have made room for another.
  const bool is_dropped = is_state_known && !is_coroutine(role) && is_first_poll(role, seen.state);
  end(*future, is_dropped ? Outcome::dropped_unseen : Outcome::unknown, call.start);
  return nullptr;
}

void PollFollower::begin_poll(const Call& call, const trace::FutureSnapshot& seen) {
  const uint64_t time = call.start;
  const binary::FutureRole role = names_.role_of(call.function);
  PollingThread& thread = thread_of(call);
  thread.hide_open_calls();
  Future* future = find_continued(call, seen);
  if (future) {
    // A coroutine that ends resumes the one that awaits it.
    const Poll* outer = thread.innermost_poll();
    Future* awaited =
        is_coroutine(role) && outer && outer->future->parent == future ? outer->future : nullptr;
    interrupt_poll(*future, time);
    future->state = seen.state;
    if (awaited) {
      awaited->has_suspended = true;
      end(*awaited, Outcome::returned, time);
      if (future->waiting_since >= time) future->waiting_since.reset();
    }
    futures_.wake(*future, time);
  } else {
    const Future::Home home = home_of(call, seen);
    // Only a future that is being polled can hold the new one.
    while (Future* earlier = futures_.find(home, [](const Future& each) { return !each.polled_by; }))
      end(*earlier, is_coroutine(role) ? Outcome::unknown : Outcome::dropped_unseen, time);
    names_.add_future(call.function, seen.state_offset);
    const bool is_first = is_first_poll(role, seen.state);
    // Any coroutine may resume any other, so only a first poll shows who awaits it.
    const Poll* outer = is_first || !is_coroutine(role) ? thread.innermost_poll() : nullptr;
    const auto opening = is_first ? trace::Opening::called : trace::Opening::start_unknown;
    future = &futures_.add({home, call.function, opening, time, seen.state}, outer ? outer->future : nullptr);
  }
  future->polled_by = &thread;
  future->polls++;
  thread.push_poll({future, call.depth, time, seen});
}

void PollFollower::end_poll(PollingThread& thread, const Call& call) {
  const binary::FutureRole role = names_.role_of(call.function);
  const Poll& poll = *thread.innermost_poll();
  const auto at_exit = poll.at_exit;
  const auto outcome = call.ending == trace::Ending::unwound ? Outcome::panicked
                       : at_exit                             ? outcome_of(role, poll.at_entry, *at_exit)
                                                             : std::nullopt;
  // gcc resumes a coroutine once when it is made, which for a lazy one does nothing.
  const bool is_only_made = role == binary::FutureRole::gcc_resume && !outcome && !poll.future->track &&
                            at_exit && at_exit->state == states::gcc_initial_suspend;
  Future& future = stop_poll(thread, call.end, is_only_made);
  if (outcome || is_only_made) return end(future, outcome.value_or(Outcome::unknown), call.end);
  future.has_suspended = true;
  future.state = at_exit ? std::optional(at_exit->state) : std::nullopt;
  futures_.suspend(future, call.end);
}

Future& PollFollower::stop_poll(PollingThread& thread, uint64_t time, bool discards) {
  const Poll poll = thread.pop_poll(time, discards);
  Future& future = *poll.future;
  const uint64_t duration = time - std::min(time, poll.start);
  const uint64_t busy_time = duration - std::min(duration, poll.foreign_time);
  future.polled_by = nullptr;
  future.last_poll_end = time;
  future.busy_time += busy_time;
  Poll* outer = thread.innermost_poll();
  const bool is_in_parent = outer && (outer->future == future.parent || discards);
  if (!is_in_parent) future.busy_outside_parent += busy_time;
  if (outer) outer->foreign_time += is_in_parent ? poll.foreign_time : duration;
  return future;
}

/// A coroutine has suspended once it passes on its handle, though its call may go on for long after that.
void PollFollower::interrupt_poll(Future& future, uint64_t time) {
  while (future.polled_by) {
    Future& stopped = stop_poll(*future.polled_by, time);
    stopped.has_suspended = true;
    stopped.state.reset();
    futures_.suspend(stopped, time);
  }
}

void PollFollower::take_drop(const Call& call, const trace::FutureSnapshot& seen) {
  const bool is_coroutine = binary::is_coroutine(names_.role_of(call.function));
  // A Rust future that is being polled is dropping what it holds at its own address.
  const auto is_dropped = [&](const Future& each) { return is_coroutine || !each.polled_by; };
  while (Future* future = futures_.find(home_of(call, seen), is_dropped)) {
    thread_of(call).hide_open_calls();
    const bool has_returned = is_coroutine && seen.resume_function == 0;
    const uint64_t time = has_returned && !future->polled_by ? future->last_poll_end : call.start;
    end(*future, has_returned ? Outcome::returned : Outcome::dropped, time);
  }
}

/// The futures beneath it end first, except that a coroutine may outlive the one that started it.
void PollFollower::end(Future& future, Outcome outcome, uint64_t time) {
  const bool has_finished = outcome == Outcome::returned || outcome == Outcome::panicked;
  const bool spares_children = has_finished && is_coroutine(names_.role_of(future.function));
  for (Future* current = &future;;) {
    interrupt_poll(*current, time);
    if (current->children.empty()) {
      if (current == &future) return futures_.end(future, outcome, time);
      futures_.end(*std::exchange(current, current->parent), has_finished ? Outcome::dropped : outcome, time);
    } else if (Future& child = current->children.front(); spares_children) {
      for (Future* moved = &child; moved; moved = moved->child_on_track()) interrupt_poll(*moved, time);
      futures_.detach(child, time);
    } else {
      current = &child;
    }
  }
}

void PollFollower::finish() {
  std::map<uint32_t, uint64_t> last_times; // By pid.
  for (const trace::ThreadId id : view_.threads()) {
    const trace::ThreadInfo& thread = view_.catalog().threads[id];
    last_times[thread.pid] = std::max(last_times[thread.pid], thread.last_time);
  }
  while (!futures_.tasks().empty()) {
    Future& task = futures_.tasks().front();
    end(task, Outcome::pending, std::max(last_times[task.home.pid], task.last_poll_end));
  }
}

} // namespace tracer::analysis
