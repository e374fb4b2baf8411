// Serves every traced process and thread, from one thread of its own, and turns their events into the trace.
#pragma once

#include "recorder/drain/census.h"

namespace tracer::recorder {

/// The calls that were open in a thread when its process ended.
struct LastStack {
  uint32_t tid;
  uint64_t last_time;
  std::vector<trace::FunctionId> functions; ///< Outermost first.
};

class Agent {
public:
  /// `program_pid` need not be a child of ours.
  Agent(Context& context, uint32_t program_pid)
      : context_(context), census_(context), program_pid_(program_pid) {}

  /// Call this before the program's exec. If the kernel refuses, the trace says so.
  void watch_schedule();

  /// Deals with everything that has happened so far.
  void work();
  /// Tells it sooner than it would find out.
  void program_has_ended();
  /// Lets any process that is left run free, takes the last events, and closes the calls that are still open.
  void finish();

  const Census& census() const { return census_; }
  /// Those of the program's own process.
  const std::vector<LastStack>& last_stacks() const { return last_stacks_; }

private:
  void drain(const std::vector<Thread*>& threads);
  uint32_t batch_size(const std::vector<Thread*>& threads);
  void route_switches(const std::vector<Thread*>& threads);
  void say_farewell(Thread& thread);
  void offer_slots();
  void report_losses();

  Context& context_;
  Census census_;
  uint32_t program_pid_;
  uint64_t recording_end_ = 0; ///< Zero unless some process outlives the recording.
  uint64_t next_death_check_ = 0;
  uint64_t next_flush_ = 0;
  std::string why_no_slots_ = "the recorder's shared memory can't be attached, as after a change of user";
  std::vector<LastStack> last_stacks_;
};

} // namespace tracer::recorder
