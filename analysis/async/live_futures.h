// The futures that are alive, as a tree of who awaits whom, and their calls on the tracks.
//
// A track is strictly nested, so a future shares its parent's only if nothing else is open there. Otherwise,
// as in a `join!`, it gets a *branch*: a track that starts with inherited copies of its ancestors.
//
//    track 1   | serve ------------------------------------ |
//                  | query ---------------- |  | parse |
//                     | await at db.rs:7 |
//    track 2        | serve (inherited) ------ |
//                   | fetch ------------------ |
#pragma once

#include "analysis/async/future_names.h"
#include "analysis/async/tracks.h"

#include <list>

namespace tracer::analysis {

class PollingThread;

struct Future {
  /// Where it is pinned. The futures that it holds may have the same.
  struct Home {
    uint32_t pid;
    uint64_t address;

    bool operator==(const Home&) const = default;
  };

  Home home;
  trace::FunctionId function; ///< Its poll.
  trace::Opening opening;
  uint64_t start;
  std::optional<uint8_t> state = {}; ///< At the latest start or end of a poll, if that was seen.
  PollingThread* polled_by = nullptr;
  uint64_t polls = 0;
  uint64_t last_poll_end = 0;
  uint64_t busy_time = 0;
  uint64_t busy_outside_parent = 0; ///< The part of that which was in no poll of its parent.
  bool has_suspended = false;       ///< So its parent waited for it.

  Future* parent = nullptr;
  std::list<Future> children = {};
  std::list<Future>::iterator self = {};

  Track* track = nullptr; ///< Null until it has something to show.
  size_t depth = 0;       ///< Of that, with its own call.
  bool owns_track = false;
  std::optional<uint64_t> waiting_since = {}; ///< Only while nothing is open beneath it.

  bool has_room() const { return !track || track->depth() == depth; }
  Future* child_on_track();
};

/// How a future came to its end.
enum class Outcome : uint8_t { returned, panicked, dropped, dropped_unseen, pending, unknown };

class LiveFutures {
public:
  LiveFutures(FutureNames& names, Tracks& tracks) : names_(names), tracks_(tracks) {}

  /// The first at that home for which `is_wanted`, or null.
  template <typename Predicate>
  Future* find(Future::Home home, Predicate is_wanted) {
    for (auto [entry, end] = by_home_.equal_range(home); entry != end; ++entry)
      if (is_wanted(*entry->second)) return entry->second;
    return nullptr;
  }
  /// Those that nothing awaits, the oldest first.
  std::list<Future>& tasks() { return tasks_; }

  Future& add(Future future, Future* parent);
  /// Opens its call, unless that has been done. Its parent's must be open.
  void show(Future& future);
  /// It waits from `time` on, or does so no longer.
  void suspend(Future& future, uint64_t time);
  void wake(Future& future, uint64_t time);
  /// It must have no children, and no poll under way. One that was never shown leaves no mark.
  void end(Future& future, Outcome outcome, uint64_t time);
  /// Makes a task of it, as its parent is about to end. No poll of it or beneath it may have calls open.
  void detach(Future& future, uint64_t time);

  /// For the calls that a future makes while its own track has no room.
  Track& open_branch(const Future& future, uint64_t time);
  static void close_branch(Track& track, uint64_t time);

private:
  struct HomeHash {
    size_t operator()(Future::Home home) const { return std::hash<uint64_t>()(home.address ^ home.pid); }
  };

  std::string remark_on(Future& future, Outcome outcome);
  void leave_track(Future& future, uint64_t time, trace::Ending ending);

  FutureNames& names_;
  Tracks& tracks_;
  std::list<Future> tasks_;
  std::unordered_multimap<Future::Home, Future*, HomeHash> by_home_;
};

} // namespace tracer::analysis
