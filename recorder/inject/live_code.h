// Changes the code of a process whose threads may be anywhere in it.
#pragma once

#include "recorder/inject/injected_runtime.h"
#include "recorder/system/stack_copy.h"

namespace tracer::recorder {

/// For a process that is stopped. `mappings` are all that it has.
class LiveCode {
public:
  LiveCode(StoppedProcess& process, const std::vector<Mapping>& mappings, const InjectedRuntime& runtime)
      : process_(process), mappings_(mappings), runtime_(runtime) {}

  /// Makes the changes that the runtime has listed. Returns how many couldn't be made.
  uint32_t patch();
  /// Takes them back.
  void restore();
  /// Returns false if some thread won't leave it.
  bool move_threads_out_of_runtime();

  /// Of each thread but the agent.
  std::vector<StackCopy> copy_stacks() const;

private:
  /// Says whether a thread must not go on at this address.
  using Obstacle = std::function<bool(uint64_t pc)>;

  std::vector<abi::CodeChange> read_changes() const;
  std::string read_stack(const StoppedThread& thread) const;
  std::vector<uint64_t> places_of(const StoppedThread& thread, bool with_doubtful) const;
  std::vector<uint64_t> move_threads_from(const Obstacle& is_obstacle, int attempts);
  uint32_t make(std::vector<abi::CodeChange> changes);

  StoppedProcess& process_;
  const std::vector<Mapping>& mappings_;
  const InjectedRuntime& runtime_;
};

} // namespace tracer::recorder
