#include "recorder/drain/thread_locks.h"

#include <linux/futex.h>

#include <cstring>

namespace tracer::recorder {
namespace {

constexpr size_t most_held_locks = 256;
constexpr uint32_t futex_lock_pi2 = 13;

uint32_t int_in(const LockEvent& event, size_t offset) {
  uint32_t value = 0;
  std::memcpy(&value, event.data.data() + offset, sizeof value);
  return value;
}

uint64_t word_in(const LockEvent& event, const LockCall& call, size_t index) {
  uint64_t word = 0;
  std::memcpy(&word, event.data.data() + call.object_offset + index * call.word_size, sizeof word);
  return call.word_size == sizeof word ? word : static_cast<uint32_t>(word);
}

bool has_succeeded(const LockEvent& exit, const LockCall& call) {
  if (call.success == LockCall::Success::always) return true;
  return call.success == LockCall::Success::if_zero ? int_in(exit, 0) == 0 : exit.data[0] & 1;
}

} // namespace

void ThreadLocks::take(std::span<const LockEvent> events) {
  if (gaps_.any_since(std::exchange(gap_changes_seen_, gaps_.changes))) held_.clear();
  for (size_t i = 0; i < events.size(); i++) {
    const LockEvent& event = events[i];
    if (i + 2 < events.size() && take_plain_hold(event, events[i + 1], events[i + 2]))
      i += 2;
    else
      event.is_exit ? leave(event, edges_[event.edge].lock) : enter(event, edges_[event.edge]);
  }
}

/// Most holds are like this: the thread's only lock is taken at once, and then released.
inline bool ThreadLocks::take_plain_hold(const LockEvent& entry, const LockEvent& exit,
                                         const LockEvent& release) {
  const LockCall& call = edges_[entry.edge].lock;
  const LockCall& last_call = edges_[release.edge].lock;
  const uint64_t address = word_in(entry, call, 0);
  if (call.role != LockCall::Role::acquire || entry.is_exit || !exit.is_exit || exit.edge != entry.edge ||
      exit.time - entry.time >= trace::shortest_wait || !has_succeeded(exit, call) ||
      last_call.role != LockCall::Role::release || word_in(release, last_call, 0) != address ||
      !held_.empty())
    return false;
  is_waiting_ = false;
  round_.holds.emplace_back() = {
      address, exit.time, release.time, call.caller, thread_, call.kind == trace::WaitKind::read_lock, false};
  return true;
}

void ThreadLocks::enter(const LockEvent& event, const Edge& edge) {
  using enum LockCall::Role;
  const LockCall& call = edge.lock;
  const uint64_t address = word_in(event, call, 0);
  switch (call.role) {
  case none: return;
  case acquire:
  case try_acquire:
  case wait: return begin_wait(event, edge, address, call.kind);
  case hold_on_return: coming_hold_ = address; return;
  case lend_last_mutex:
    coming_hold_ = last_held();
    if (coming_hold_) end_hold(coming_hold_, event.time, 0);
    return;
  case release: return end_hold(address, event.time, call.caller);
  case wait_with_mutex:
  case wait_with_last_mutex:
    begin_wait(event, edge, address, call.kind);
    waiter_.mutex = call.role == wait_with_mutex ? word_in(event, call, 1) : last_held();
    if (waiter_.mutex) end_hold(waiter_.mutex, event.time, call.caller);
    return;
  case wake_one: return round_.wakes.push_back({address, event.time, call.caller, thread_, 1});
  case wake_all: return round_.wakes.push_back({address, event.time, call.caller, thread_, UINT32_MAX});
  case system_call: return enter_futex(event, edge, address);
  }
}

/// A lock that is built on a futex shows only when it is contended: a wake is then the end of some hold.
void ThreadLocks::enter_futex(const LockEvent& event, const Edge& edge, uint64_t address) {
  const LockCall& call = edge.lock;
  const uint32_t number = int_in(event, call.word_size);
  if (number != call.futex_number && number != call.futex_time64_number) return;
  switch (int_in(event, call.word_size + 4) & FUTEX_CMD_MASK) {
  case FUTEX_WAIT:
  case FUTEX_WAIT_BITSET:
  case FUTEX_WAIT_REQUEUE_PI: return begin_wait(event, edge, address, call.kind);
  case FUTEX_LOCK_PI:
  case futex_lock_pi2: return begin_wait(event, edge, address, trace::WaitKind::mutex);
  case FUTEX_WAKE:
  case FUTEX_WAKE_BITSET:
  case FUTEX_WAKE_OP:
  case FUTEX_REQUEUE:
  case FUTEX_CMP_REQUEUE:
  case FUTEX_CMP_REQUEUE_PI:
    round_.wakes.push_back({address, event.time, call.caller, thread_, int_in(event, call.word_size + 8)});
    [[fallthrough]];
  case FUTEX_UNLOCK_PI:
    return round_.holds.push_back(
        {address, Hold::unknown_start, event.time, call.caller, thread_, false, false});
  default: return;
  }
}

void ThreadLocks::begin_wait(const LockEvent& event, const Edge& edge, uint64_t address,
                             trace::WaitKind kind) {
  const bool has_limit = edge.lock.success != LockCall::Success::always;
  waiter_ = {.thread = thread_,
             .function = edge.function,
             .caller = edge.lock.caller,
             .start = event.time,
             .address = address,
             .kind = kind,
             .outcome = has_limit ? trace::WaitOutcome::pending : trace::WaitOutcome::blocked};
  waiter_edge_ = event.edge;
  is_waiting_ = true;
}

void ThreadLocks::leave(const LockEvent& event, const LockCall& call) {
  using enum LockCall::Role;
  if ((call.role == hold_on_return || call.role == lend_last_mutex) && coming_hold_)
    begin_hold(std::exchange(coming_hold_, 0), event.time, 0, false);
  if (!is_waiting_ || event.edge != waiter_edge_) return;
  is_waiting_ = false;
  const bool is_success = has_succeeded(event, call);
  if (event.time - waiter_.start >= trace::shortest_wait && call.role != try_acquire) {
    waiter_.end = event.time;
    waiter_.outcome = is_success ? trace::WaitOutcome::ended : trace::WaitOutcome::timed_out;
    round_.ended.push_back(waiter_);
  }
  if (waiter_.mutex)
    begin_hold(waiter_.mutex, event.time, call.caller, false);
  else if (is_success && (call.role == acquire || call.role == try_acquire))
    begin_hold(waiter_.address, event.time, call.caller, call.kind == trace::WaitKind::read_lock);
}

void ThreadLocks::begin_hold(uint64_t address, uint64_t time, uint64_t caller, bool is_shared) {
  if (held_.size() == most_held_locks) held_.erase(held_.begin());
  held_.push_back({address, time, UINT64_MAX, caller, thread_, is_shared, false});
}

void ThreadLocks::end_hold(uint64_t address, uint64_t time, uint64_t caller) {
  const auto is_same = [&](const Hold& hold) { return hold.address == address; };
  const auto held = std::find_if(held_.rbegin(), held_.rend(), is_same);
  if (held == held_.rend())
    return round_.holds.push_back({address, Hold::unknown_start, time, caller, thread_, false, false});
  Hold& hold = round_.holds.emplace_back(*held);
  hold.end = time;
  hold.is_nested = std::any_of(held + 1, held_.rend(), is_same);
  held_.erase(held.base() - 1);
}

void ThreadLocks::take_time_off_cpu(uint64_t start, bool is_preempted) {
  if (is_waiting_ && start >= waiter_.start)
    (is_preempted ? waiter_.was_preempted : waiter_.has_slept) = true;
}

void ThreadLocks::cut_off(std::span<const Frame> open_calls, uint64_t time) {
  // A cancellation or a jump may have left the call.
  is_waiting_ = is_waiting_ && std::ranges::count(open_calls, waiter_edge_, &Frame::edge) > 0 &&
                time - waiter_.start >= trace::shortest_wait;
  waiter_.end = time;
}

std::span<const Hold> ThreadLocks::open_holds() const {
  return gaps_.any_since(gap_changes_seen_) ? std::span<const Hold>() : held_;
}

} // namespace tracer::recorder
