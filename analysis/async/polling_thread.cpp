#include "analysis/async/polling_thread.h"

#include <algorithm>
#include <utility>

namespace tracer::analysis {

void PollingThread::enter(const Call& call, bool is_hidden) {
  // A call that blocks the executor may make any number of others.
  constexpr size_t most_held = 1 << 16;
  if (held_.size() >= most_held) write_held_events();
  const bool is_in_poll = !polls_.empty();
  const bool is_executor = is_in_poll && polls_.back().depth + 1 < call.depth && frames_.back().is_executor;
  // What a combinator does between the polls of its futures isn't worth a branch.
  is_hidden |= !is_in_poll ||
               (is_executor && frames_.back().state == Frame::hidden && !polls_.back().future->has_room());
  frames_.push_back({is_hidden ? Frame::hidden : Frame::held, is_executor, held_.size()});
  if (!is_hidden) held_.push_back(trace::Event::entry(call.function, call.start, call.opening));
}

void PollingThread::attach(trace::StoredValues values, uint64_t time) {
  if (frames_.back().state == Frame::hidden) return;
  held_.push_back(trace::Event::attachment(trace::format::Attachment{values.kind}, time,
                                           static_cast<uint32_t>(held_values_.size())));
  held_values_.emplace_back(values.bytes);
}

void PollingThread::leave(const Call& call) {
  if (frames_.back().state != Frame::hidden) held_.push_back(trace::Event::exit(call.end, call.ending));
  frames_.pop_back();
}

void PollingThread::hide_open_calls() {
  if (polls_.empty()) return;
  const bool has_room = polls_.back().future->has_room();
  for (size_t depth = frames_.size(); depth-- > polls_.back().depth + 1;) {
    Frame& frame = frames_[depth];
    if (frame.state == Frame::written) break;
    frame.is_executor = true;
    if (std::exchange(frame.state, Frame::hidden) != Frame::held) continue;
    const auto entry = held_.begin() + static_cast<ptrdiff_t>(frame.held_index);
    const auto is_call = [](const trace::Event& event) { return event.kind == trace::Event::Kind::entry; };
    held_.erase(entry, has_room ? std::find_if(entry + 1, held_.end(), is_call) : held_.end());
  }
  write_held_events();
}

void PollingThread::write_held_events() {
  Poll& poll = polls_.back();
  Future& future = *poll.future;
  futures_.show(future);
  if (!held_.empty() && !poll.output)
    poll.output = future.has_room() ? future.track : &futures_.open_branch(future, held_.front().time);
  for (const trace::Event& event : held_) {
    trace::ChunkEncoder& calls = poll.output->calls;
    if (event.kind == trace::Event::Kind::entry)
      calls.enter(event.function, event.time, event.opening());
    else if (event.kind == trace::Event::Kind::exit)
      calls.leave(event.time, event.ending());
    else
      calls.attach(event.how, event.time, held_values_[event.function]);
  }
  held_.clear();
  held_values_.clear();

  bool has_open_calls = false;
  for (Frame& frame : std::span(frames_).subspan(poll.depth + 1)) {
    if (frame.state == Frame::held) frame.state = Frame::written;
    has_open_calls |= frame.state == Frame::written;
  }
  if (!has_open_calls) release_output(poll, 0);
}

/// A track raises an earlier time to that of its last event.
void PollingThread::release_output(Poll& poll, uint64_t time) {
  Track* output = std::exchange(poll.output, nullptr);
  if (output && output != poll.future->track) LiveFutures::close_branch(*output, time);
}

Poll PollingThread::pop_poll(uint64_t time, bool discards) {
  Poll& poll = polls_.back();
  if (discards) {
    held_.clear();
    held_values_.clear();
  } else {
    hide_open_calls();
  }
  for (Frame& frame : std::span(frames_).subspan(poll.depth + 1))
    if (std::exchange(frame.state, Frame::hidden) == Frame::written)
      poll.output->calls.leave(time, trace::Ending::suspended);
  release_output(poll, time);
  const Poll popped = poll;
  polls_.pop_back();
  return popped;
}

} // namespace tracer::analysis
