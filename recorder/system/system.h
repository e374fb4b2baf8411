// The machine that the program runs on: this one, or a board at the other end of a link (see remote/).
// The rest of the recorder learns of that machine's processes, files and time only through this.
#pragma once

#include "recorder/system/clock.h"
#include "recorder/system/launch.h"
#include "recorder/system/procfs.h"
#include "recorder/system/schedule.h"
#include "recorder/system/shared_memory.h"

namespace tracer::recorder {

struct SystemFacts {
  std::string host_name;
  std::string kernel;
  uint64_t wall_time = 0; ///< Nanoseconds since 1970.
  bool has_counter = false;
};

class System {
public:
  virtual ~System() = default;

  virtual SystemFacts facts() = 0;
  virtual SharedMemory& memory() = 0;

  /// CLOCK_MONOTONIC. No event in `memory` is later.
  virtual uint64_t now() = 0;
  /// Every event before this reading is in `memory`.
  virtual ClockReading read_clocks(abi::Clock kind) = 0;

  /// Creates the program's process, which waits for `start_program`. Returns its pid.
  virtual uint32_t prepare_program(const Program& program) = 0;
  /// Fails if the exec does.
  virtual void start_program() = 0;
  /// Nothing while it runs.
  virtual std::optional<ExitStatus> try_reap_program() = 0;
  /// Makes sure that the program gets a signal that was sent to the recorder, or to its whole process group.
  virtual void pass_signal(int signal, bool went_to_group) = 0;
  /// Whether a descendant of the program may yet join the session, being in the middle of exec.
  virtual bool guest_may_come() = 0;
  /// The last call. Returns when all that the program wrote has reached our standard streams.
  virtual void finish() {}
  /// Why the machine can no longer be reached, or nothing.
  virtual std::string failure() const { return ""; }

  /// Call this before `start_program`. Fails with the kernel's reason.
  virtual void watch_schedule() = 0;
  /// The switches since the last call, in order of time.
  virtual std::vector<ContextSwitch> collect_switches() = 0;
  virtual uint64_t lost_switches() = 0;

  // As in procfs.h, but `path_to_open` gives a path on the recorder's machine.
  virtual std::vector<Mapping> read_mappings(uint32_t pid) = 0;
  virtual std::string path_to_open(uint32_t pid, const Mapping& mapping) = 0;
  virtual bool thread_exists(uint32_t pid, uint32_t tid) = 0;
  virtual std::optional<std::string> read_thread_name(uint32_t pid, uint32_t tid) = 0;
};

} // namespace tracer::recorder
