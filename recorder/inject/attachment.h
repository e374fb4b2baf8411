// Attaches the runtime to a running process, and detaches it, in the steps that abi/injection.h draws.
// It runs in the guardian, and needs nothing from the recorder while the process is stopped.
#pragma once

#include "recorder/inject/live_code.h"
#include "recorder/system/program.h"
#include "recorder/system/shared_memory.h"

namespace tracer::recorder {

class Attachment {
public:
  /// Fails if the process is closed to us, or another recorder has it.
  Attachment(const Program& program, SharedMemory& memory);

  /// Stops the process to start the agent. Once it has called exec, this can be done again. If it has to
  /// wait, it starts nothing, and returns what the process has been doing.
  [[nodiscard]] std::optional<std::string_view> inject();
  /// Nothing if the process has ended or called exec.
  std::optional<abi::Injection::State> state() const;
  /// When the agent has finished: stops the process again to change its code. `keep_stacks` is called before
  /// it goes on.
  void patch(const std::function<void(const std::vector<StackCopy>&)>& keep_stacks);
  /// Puts the code back, also in the children that it has forked. Returns why it couldn't, or nothing.
  std::string detach();

private:
  void lock();
  void check_other_runtimes(const std::vector<Mapping>& mappings) const;
  bool has_our_patches(const InjectedRuntime& runtime, const ProcessMemory& memory) const;
  std::optional<InjectedRuntime> find_patched(const ProcessMemory& memory,
                                              const std::vector<Mapping>& mappings) const;
  bool restore(uint32_t pid) const;

  uint32_t pid_;
  bool force_;
  SharedMemory& memory_;
  RuntimeFile file_;
  Fd lock_;
  std::optional<InjectedRuntime> runtime_;
  std::optional<ProcessMemory> process_memory_;
  std::vector<Mapping> planned_mappings_;
  std::set<ino_t> programs_; ///< Those that it has run.
};

} // namespace tracer::recorder
