#include "cmds/capture/thread_output.h"

namespace tracer::capture {

void ThreadOutput::enter_filtered(trace::FunctionId function, uint64_t time, trace::Opening opening) {
  last_filtered_time_ = std::max(last_filtered_time_, time);
  stage_->enter(encoder_, function, last_filtered_time_, opening);
}

void ThreadOutput::leave_filtered(uint64_t time, trace::Ending ending) {
  last_filtered_time_ = std::max(last_filtered_time_, time);
  stage_->leave(encoder_, last_filtered_time_, ending);
}

bool ThreadOutput::add_event(trace::FunctionId event, uint64_t start, uint64_t end) {
  enter(event, start);
  leave(end);
  return encoder_.last_time() >= end;
}

} // namespace tracer::capture
