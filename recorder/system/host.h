// The machine that the program runs on. The rest of the recorder learns of its processes, files and time only
// through this.
#pragma once

#include "recorder/system/clock.h"
#include "recorder/system/procfs.h"
#include "recorder/system/shared_memory.h"

namespace tracer::recorder {

struct HostFacts {
  std::string host_name;
  std::string kernel;
  uint64_t wall_time = 0; ///< Nanoseconds since 1970.
  std::string counter;    ///< See `usable_counter`.
  uint32_t page_size = 0;
};

class Host {
public:
  virtual ~Host() = default;

  virtual HostFacts facts() = 0;
  virtual SharedMemory& memory() = 0;

  /// The system clock. No event in `memory` is later.
  virtual uint64_t now() = 0;
  /// Every event before this reading is in `memory`.
  virtual ClockReading read_clocks(abi::Clock kind) = 0;

  // As in procfs.h, but `path_to_open` gives a path on the recorder's machine.
  virtual std::vector<Mapping> read_mappings(uint32_t pid) = 0;
  virtual std::string path_to_open(uint32_t pid, const Mapping& mapping) = 0;
  virtual bool thread_exists(uint32_t pid, uint32_t tid) = 0;
  virtual std::optional<std::string> read_thread_name(uint32_t pid, uint32_t tid) = 0;
  /// A recent time at which the thread had not yet ended, or zero.
  virtual uint64_t time_seen_alive(uint32_t pid, uint32_t tid) = 0;
};

/// This machine.
class LocalHost : public Host {
public:
  HostFacts facts() override;
  SharedMemory& memory() override { return memory_; }

  uint64_t now() override { return system_now(memory_.session().system_clock); }
  ClockReading read_clocks(abi::Clock kind) override {
    return recorder::read_clocks(kind, memory_.session().system_clock);
  }

  std::vector<Mapping> read_mappings(uint32_t pid) override;
  std::string path_to_open(uint32_t pid, const Mapping& mapping) override;
  bool thread_exists(uint32_t pid, uint32_t tid) override;
  std::optional<std::string> read_thread_name(uint32_t pid, uint32_t tid) override;
  uint64_t time_seen_alive(uint32_t pid, uint32_t tid) override;

private:
  SharedMemory memory_;
};

} // namespace tracer::recorder
