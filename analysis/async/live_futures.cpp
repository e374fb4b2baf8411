#include "analysis/async/live_futures.h"

#include "trace/futures.h"

#include <algorithm>
#include <utility>

namespace tracer::analysis {
namespace {

trace::Ending ending_of(Outcome outcome) {
  switch (outcome) {
  case Outcome::returned: return trace::Ending::returned;
  case Outcome::panicked: return trace::Ending::unwound;
  case Outcome::dropped: return trace::Ending::dropped;
  case Outcome::pending: return trace::Ending::still_running;
  case Outcome::dropped_unseen:
  case Outcome::unknown: break;
  }
  return trace::Ending::unknown;
}

} // namespace

Future* Future::child_on_track() {
  const auto found = std::ranges::find(children, track, &Future::track);
  return found == children.end() ? nullptr : &*found;
}

Future& LiveFutures::add(Future future, Future* parent) {
  std::list<Future>& siblings = parent ? parent->children : tasks_;
  const auto added = siblings.insert(siblings.end(), std::move(future));
  added->self = added;
  added->parent = parent;
  by_home_.emplace(added->home, &*added);
  return *added;
}

void LiveFutures::show(Future& future) {
  if (future.track) return;
  future.owns_track = !future.parent || !future.parent->has_room();
  future.track = !future.parent
                     ? &tracks_.acquire(future.home.pid, names_.name_of(future.function), future.start)
                 : future.owns_track ? &open_branch(*future.parent, future.start)
                                     : future.parent->track;
  future.track->calls.enter(future.function, future.start, future.opening);
  future.depth = future.track->depth();
}

Track& LiveFutures::open_branch(const Future& future, uint64_t time) {
  std::vector<const Future*> path;
  for (const Future* each = &future; each; each = each->parent) path.push_back(each);
  Track& track = tracks_.acquire(future.home.pid, names_.name_of(path.back()->function), time);
  for (; !path.empty(); path.pop_back()) {
    std::string origin;
    trace::put_varint(origin, path.back()->track->number);
    track.calls.enter(path.back()->function, time, trace::Opening::inherited);
    track.calls.attach(trace::format::future_origin, time, origin);
    tracks_.count_event();
  }
  return track;
}

void LiveFutures::close_branch(Track& track, uint64_t time) {
  while (track.depth() > 0) track.calls.leave(time);
  Tracks::release(track);
}

void LiveFutures::suspend(Future& future, uint64_t time) {
  if (future.track && future.has_room() && !future.waiting_since) future.waiting_since = time;
}

void LiveFutures::wake(Future& future, uint64_t time) {
  const std::optional<uint64_t> since = std::exchange(future.waiting_since, std::nullopt);
  if (!since) return;
  future.track->calls.enter(names_.await_in(future.function, future.state), *since);
  future.track->calls.leave(time);
}

std::string LiveFutures::remark_on(Future& future, Outcome outcome) {
  const bool is_panic = outcome == Outcome::panicked && !is_coroutine(names_.role_of(future.function));
  std::string remark = is_panic ? "panicked" : outcome == Outcome::dropped_unseen ? "dropped later" : "";
  const Future* parent = future.parent;
  if (!parent || !future.has_suspended || !parent->has_suspended ||
      ending_of(outcome) == trace::Ending::unknown)
    return remark;
  const std::string_view place = names_.place_of(names_.await_in(parent->function, parent->state));
  if (!place.empty()) remark.append(remark.empty() ? "" : ", ").append("awaited ").append(place);
  return remark;
}

void LiveFutures::leave_track(Future& future, uint64_t time, trace::Ending ending) {
  Track& track = *std::exchange(future.track, nullptr);
  track.calls.leave(time, ending);
  if (future.owns_track)
    close_branch(track, time);
  else if (!future.parent->polled_by)
    suspend(*future.parent, track.calls.last_time());
}

void LiveFutures::end(Future& future, Outcome outcome, uint64_t time) {
  if (future.track) {
    const trace::Ending ending = ending_of(outcome);
    // Without a drop to tell, the trace only says that it lived until its last poll.
    if (ending == trace::Ending::unknown) time = future.last_poll_end;
    if (future.waiting_since < time) wake(future, time);
    const std::string remark = remark_on(future, outcome);
    future.track->calls.attach(trace::format::future_summary, time,
                               trace::FutureSummary{future.polls, future.busy_time, remark}.encode());
    leave_track(future, time, ending);
    if (future.parent) {
      future.parent->busy_time += future.busy_outside_parent;
      future.parent->busy_outside_parent += future.busy_outside_parent;
    }
  }
  auto entry = by_home_.equal_range(future.home).first;
  while (entry->second != &future) ++entry;
  by_home_.erase(entry);
  (future.parent ? future.parent->children : tasks_).erase(future.self);
}

void LiveFutures::detach(Future& future, uint64_t time) {
  // If it is on its parent's track, it goes on elsewhere, as a fiber does.
  std::vector<Future*> moved;
  if (future.track && !future.owns_track)
    for (Future* each = &future; each; each = each->child_on_track()) moved.push_back(each);
  for (size_t i = moved.size(); i-- > 0;) {
    if (moved[i]->waiting_since < time) wake(*moved[i], time);
    moved[i]->waiting_since.reset();
    leave_track(*moved[i], time, trace::Ending::suspended);
  }
  tasks_.splice(tasks_.end(), std::exchange(future.parent, nullptr)->children, future.self);
  for (Future* each : moved) {
    each->opening = trace::Opening::resumed;
    each->start = time;
    show(*each);
  }
  if (!moved.empty() && !moved.back()->polled_by) suspend(*moved.back(), time);
}

} // namespace tracer::analysis
