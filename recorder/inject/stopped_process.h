// Stops every thread of a process, for as long as one of these lasts. The kernel lets them go on if we die.
#pragma once

#include "recorder/inject/first_argument.h"
#include "utils/error.h"

#include <functional>
#include <map>
#include <set>

namespace tracer::recorder {

/// The process has ended or called exec in the middle of something.
class ProgramHasGone : public Error {
public:
  ProgramHasGone() : Error("it has ended") {}
};

class StoppedProcess {
public:
  /// Fails with the kernel's reason and its cure.
  explicit StoppedProcess(uint32_t pid);
  StoppedProcess(const StoppedProcess&) = delete;

  /// Never empty.
  std::span<StoppedThread> threads() { return threads_.stopped; }
  binary::Machine machine() const { return threads_.stopped.front().registers.machine; }
  const ProcessMemory& memory() const { return *memory_; }

  /// Lets the threads that `is_in_the_way` picks run for a moment. Returns false if it picks none.
  bool move_on(const std::function<bool(const StoppedThread&)>& is_in_the_way);
  bool has_moved_on() const { return has_moved_on_; }

  /// Without the runtime's finisher, a write that the stop has cut short stays so: see partial_write.h.
  void set_write_finisher(uint64_t address) { threads_.write_finisher = address; }

private:
  struct Threads {
    std::vector<StoppedThread> stopped;
    std::set<uint32_t> stopping;
    uint64_t write_finisher = 0;

    ~Threads();
    void release(const std::function<bool(const StoppedThread&)>& is_chosen);
  };

  void stop_all();
  bool interrupt_new_threads();
  void take_stops();
  void await_stops();
  bool is_any_stuck() const;

  uint32_t pid_;
  Threads threads_;
  std::map<uint32_t, std::optional<SleepingCall>> calls_before_; ///< By tid.
  std::optional<ProcessMemory> memory_;
  bool has_moved_on_ = false;
};

/// For the guardian's timer. A thread that is calling exec waits for us to reap the others, while we may be
/// waiting to seize it. This ends our wait.
void abandon_seizing();

} // namespace tracer::recorder
