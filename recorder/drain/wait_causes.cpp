#include "recorder/drain/wait_causes.h"

#include <algorithm>
#include <bitset>
#include <unordered_set>

namespace tracer::recorder {
namespace {

using trace::WaitKind;
using trace::WaitOutcome;

/// A thread mostly signals a condition while it holds the mutex, which delays the waiter a little.
constexpr uint64_t shortest_wait_after_wake = 100'000;
/// Sooner than this, a thread that takes a lock which it holds may just be taking a recursive one.
constexpr uint64_t shortest_wait_on_itself = 50'000'000;
constexpr size_t most_kept_wakes = 4096;

class CauseFinder {
public:
  CauseFinder(LockRound& round, std::span<Waiter* const> waiting, std::span<const Hold> open_holds)
      : round_(round), waiting_(waiting) {
    for (const Waiter& waiter : round.ended) add(waiter);
    for (const Waiter* waiter : waiting) add(*waiter);
    for (const Hold& hold : open_holds)
      if (Object* object = find(hold.address)) object->open_holds.push_back(hold);
    for (const Hold& hold : round.holds)
      if (Object* object = find(hold.address); object && object->may_need(hold))
        object->holds.push_back(&hold);
    for (const Wake& wake : round.wakes)
      if (Object* object = find(wake.address)) object->wakes.push_back(wake);
    for (auto& [address, object] : objects_) {
      if (!std::ranges::is_sorted(object.holds, {}, &Hold::end))
        std::ranges::stable_sort(object.holds, {}, &Hold::end);
      if (!std::ranges::is_sorted(object.wakes, {}, &Wake::time))
        std::ranges::stable_sort(object.wakes, {}, &Wake::time);
    }
  }

  std::vector<CausedWait> run() {
    std::ranges::stable_sort(round_.ended, {}, &Waiter::end);
    for (Waiter& waiter : round_.ended) is_lock(waiter.kind) ? end_on_lock(waiter) : end_on_wake(waiter);
    for (Waiter* waiter : waiting_) {
      if (is_lock(waiter->kind)) {
        look_at_holds(*waiter, waiter->start);
        continue;
      }
      uint64_t& first_start = objects_[waiter->address].first_open_start;
      first_start = std::min(first_start, waiter->start);
      if (const Wake* wake = waiter->mutex ? find_wake(*waiter) : nullptr) look_at_holds(*waiter, wake->time);
    }
    keep_needed_wakes();
    return std::move(waits_);
  }

private:
  struct Object {
    std::vector<const Hold*> holds; ///< By their ends.
    std::vector<Hold> open_holds;
    std::vector<Wake> wakes;                ///< By time.
    uint64_t first_open_start = UINT64_MAX; ///< Of the waits for a wake that go on.
    // Of its waiters for a lock.
    uint64_t first_start = UINT64_MAX;
    trace::ThreadId only_waiter = trace::Wait::nobody;

    void add_waiter_for_lock(const Waiter& waiter) {
      const bool is_only = first_start == UINT64_MAX || only_waiter == waiter.thread;
      only_waiter = is_only ? waiter.thread : trace::Wait::nobody;
      first_start = std::min(first_start, waiter.start);
    }
    bool may_need(const Hold& hold) const {
      return hold.thread != only_waiter && hold.end > first_start && !hold.is_nested;
    }
  };

  void add(const Waiter& waiter) {
    for (const uint64_t address : {waiter.address, waiter.mutex})
      may_be_object_.set(scatter(address) % may_be_object_.size());
    objects_[waiter.address];
    if (waiter.lock()) objects_[waiter.lock()].add_waiter_for_lock(waiter);
    if (waiter.end != UINT64_MAX && waiter.outcome == WaitOutcome::blocked) blocked_.insert(waiter.thread);
  }

  Object* find(uint64_t address) {
    if (last_found_.first != address) {
      if (!may_be_object_[scatter(address) % may_be_object_.size()]) return nullptr;
      const auto found = objects_.find(address);
      last_found_ = {address, found == objects_.end() ? nullptr : &found->second};
    }
    return last_found_.second;
  }

  static bool can_block(const Hold& hold, const Waiter& waiter) {
    return !hold.is_shared || waiter.kind != WaitKind::read_lock;
  }

  static void consider(Waiter& waiter, const Hold& hold, uint64_t since) {
    const uint64_t start =
        std::max(since, hold.start == Hold::unknown_start ? waiter.last_release : hold.start);
    const uint64_t end = std::min(hold.end, waiter.end);
    if (start < end && end - start > waiter.holder.end - waiter.holder.start)
      waiter.holder = {hold.thread, start, end, hold.caller};
  }

  void look_at_holds(Waiter& waiter, uint64_t since) {
    waiter.holder.start = std::max(waiter.holder.start, since);
    if (waiter.holder.start >= waiter.holder.end) waiter.holder = {};
    const std::vector<const Hold*>& holds = objects_[waiter.lock()].holds;
    for (auto next = std::ranges::upper_bound(holds, since, {}, &Hold::end); next != holds.end(); ++next) {
      const Hold& hold = **next;
      if (!can_block(hold, waiter) || hold.thread == waiter.thread) continue;
      if (hold.end > waiter.end) {
        if (waiter.outcome != WaitOutcome::ended && hold.start != Hold::unknown_start)
          consider(waiter, hold, since);
        return;
      }
      consider(waiter, hold, since);
      waiter.last_release = std::max(waiter.last_release, hold.end);
    }
  }

  /// Of several readers, it is one that is blocked too, since that may close a cycle.
  const Hold* find_open_hold(const Waiter& waiter) {
    const Hold* best = nullptr;
    const auto rank = [&](const Hold& hold) {
      return std::tuple(hold.thread != waiter.thread, hold.is_shared && blocked_.contains(hold.thread),
                        hold.start);
    };
    for (const Hold& hold : objects_[waiter.lock()].open_holds) {
      // Code that isn't traced has released it.
      const bool is_stale = !hold.is_shared && hold.start < waiter.last_release;
      const bool may_be_recursive =
          hold.thread == waiter.thread && waiter.end - waiter.start < shortest_wait_on_itself;
      if (is_stale || may_be_recursive || hold.start >= waiter.end || !can_block(hold, waiter)) continue;
      if (!best || rank(hold) > rank(*best)) best = &hold;
    }
    return best;
  }

  void find_holder(Waiter& waiter, uint64_t since) {
    look_at_holds(waiter, since);
    if (waiter.outcome == WaitOutcome::ended) return;
    if (is_unfinished(waiter.outcome)) waiter.holder = {}; // Only the last one matters.
    if (const Hold* hold = find_open_hold(waiter)) consider(waiter, *hold, since);
  }

  void end_on_lock(Waiter& waiter) {
    const bool has_only_lacked_cpu = waiter.was_preempted && !waiter.has_slept &&
                                     waiter.kind != WaitKind::spin_lock && !is_unfinished(waiter.outcome);
    if (has_only_lacked_cpu) return;
    find_holder(waiter, waiter.start);
    if (waiter.holder.thread != trace::Wait::nobody || waiter.has_slept || is_unfinished(waiter.outcome))
      write(waiter, waiter.start, waiter.holder);
  }

  /// A wake always reaches some waiter, so it is the first that no earlier one has used up. But a thread that
  /// never waits may take what is posted to a semaphore, so for that it is the last.
  Wake* find_wake(const Waiter& waiter) {
    std::vector<Wake>& wakes = objects_[waiter.address].wakes;
    const std::span during(std::ranges::lower_bound(wakes, waiter.start, {}, &Wake::time),
                           std::ranges::upper_bound(wakes, waiter.end, {}, &Wake::time));
    for (size_t i = 0; i < during.size(); i++) {
      Wake& wake = during[waiter.kind == WaitKind::semaphore ? during.size() - 1 - i : i];
      if (wake.count > 0) return &wake;
    }
    return nullptr;
  }

  void end_on_wake(Waiter& waiter) {
    const bool is_unfinished = trace::is_unfinished(waiter.outcome);
    const bool may_be_woken = waiter.outcome == WaitOutcome::ended || (is_unfinished && waiter.mutex);
    Wake* wake = may_be_woken ? find_wake(waiter) : nullptr;
    if (!wake) {
      if (is_unfinished) write(waiter, waiter.start, {});
      return;
    }
    wake->count--;
    Waiter woken = waiter;
    woken.outcome = WaitOutcome::ended;
    write(woken, waiter.start, {wake->thread, wake->time, wake->time, wake->caller});
    if (!waiter.mutex) return;

    waiter.kind = WaitKind::mutex;
    waiter.address = waiter.mutex;
    if (is_unfinished) waiter.outcome = WaitOutcome::blocked; // The time limit was only for the wake.
    find_holder(waiter, wake->time);
    if (waiter.holder.end - waiter.holder.start >= shortest_wait_after_wake)
      write(waiter, wake->time, waiter.holder);
  }

  void write(const Waiter& waiter, uint64_t since, const Waiter::Cause& cause) {
    waits_.push_back({{waiter.thread, waiter.function, waiter.start, waiter.end, since, waiter.kind,
                       waiter.outcome, waiter.address, "", cause.thread, cause.start, cause.end},
                      cause.caller});
  }

  /// Of too many, the first and the last ones.
  void keep_needed_wakes() {
    round_.wakes.clear();
    for (auto& [address, object] : objects_) {
      std::vector<Wake>& wakes = object.wakes;
      const uint64_t first_start = object.first_open_start;
      std::erase_if(wakes, [&](const Wake& wake) { return wake.count == 0 || wake.time < first_start; });
      if (wakes.size() > most_kept_wakes)
        wakes.erase(wakes.begin() + most_kept_wakes / 2, wakes.end() - most_kept_wakes / 2);
      round_.wakes.insert(round_.wakes.end(), wakes.begin(), wakes.end());
    }
  }

  LockRound& round_;
  std::span<Waiter* const> waiting_;
  std::unordered_map<uint64_t, Object> objects_; ///< Those that are waited on, by address.
  std::bitset<4096> may_be_object_;
  std::pair<uint64_t, Object*> last_found_ = {0, nullptr};
  std::unordered_set<trace::ThreadId> blocked_;
  std::vector<CausedWait> waits_;
};

} // namespace

std::vector<CausedWait> find_causes(LockRound& round, std::span<Waiter* const> waiting,
                                    std::span<const Hold> open_holds) {
  if (!round.ended.empty() || !waiting.empty()) return CauseFinder(round, waiting, open_holds).run();
  round.wakes.clear();
  return {};
}

} // namespace tracer::recorder
