#include "analysis/thread_merger.h"

#include <algorithm>

namespace tracer::analysis {

ThreadMerger::ThreadMerger(const trace::Catalog& catalog, const std::vector<trace::ThreadId>& threads,
                           Opener open)
    : open_(std::move(open)), keeps_calls_whole_(catalog.is_async) {
  for (const trace::ThreadId thread : threads)
    waiting_.push_back({catalog.threads[thread].first_time, thread});
  std::ranges::make_heap(waiting_, is_later);
}

bool ThreadMerger::is_later(const Cursor& a, const Cursor& b) {
  return a.time != b.time ? a.time > b.time : a.thread > b.thread;
}

/// Returns false at the thread's end.
bool ThreadMerger::refill(Cursor& cursor) {
  if (!cursor.reader) cursor.reader = open_(cursor.thread);
  if (cursor.events.empty()) cursor.events = cursor.reader->next();
  if (cursor.events.empty()) return false;
  cursor.time = cursor.events.front().time;
  return true;
}

/// How many of its events come before those of any other thread.
size_t ThreadMerger::count_due(Cursor& cursor) const {
  const std::span<const trace::Event> events = cursor.events;
  if (waiting_.empty()) return events.size();
  size_t count = 0;
  for (; count < events.size() && (events[count].time <= waiting_.front().time || cursor.depth > 0);
       ++count) {
    if (!keeps_calls_whole_) continue;
    cursor.depth += events[count].kind == trace::Event::Kind::entry;
    cursor.depth -= events[count].kind == trace::Event::Kind::exit;
  }
  return count;
}

std::optional<ThreadMerger::Run> ThreadMerger::next() {
  for (;; current_.reset()) {
    if (!current_) {
      if (waiting_.empty()) return {};
      std::ranges::pop_heap(waiting_, is_later);
      current_ = std::move(waiting_.back());
      waiting_.pop_back();
    }
    if (!refill(*current_)) continue;
    auto& events = current_->events;
    if (const size_t count = count_due(*current_); count > 0) {
      const Run run{current_->thread, events.first(count), *current_->reader};
      events = events.subspan(count);
      return run;
    }
    waiting_.push_back(std::move(*current_));
    std::ranges::push_heap(waiting_, is_later);
  }
}

} // namespace tracer::analysis
