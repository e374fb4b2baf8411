// A copy of the runtime in a process: see abi/injection.h.
#pragma once

#include "recorder/inject/borrowed_thread.h"

namespace tracer::recorder {

class InjectedRuntime {
public:
  /// The copy of this very file that an earlier recording has left.
  static std::optional<InjectedRuntime> find(const RuntimeFile& file, const ProcessMemory& memory,
                                             const std::vector<Mapping>& mappings);
  /// Whether there is a copy of any build.
  static bool is_any_in(const ProcessMemory& memory, const std::vector<Mapping>& mappings);
  static InjectedRuntime load(const RuntimeFile& file, const ProcessMemory& memory, BorrowedThread& thread);

  uint64_t entry() const { return start_ + file_->entry(); }
  uint64_t write_finisher() const { return start_ + file_->write_finisher(); }
  /// All of it, with the agent's stack.
  binary::AddressRange addresses() const;

  /// Any other word stays as it is.
  uint64_t without_stub(const ProcessMemory& memory, uint64_t return_address) const;

  /// Nothing once the process has ended or called exec.
  std::optional<abi::Injection> read(const ProcessMemory& memory) const;
  void prepare(const ProcessMemory& memory, abi::Injection::Way way,
               const std::string& session_address) const;
  /// Lets the hooks record.
  void mark_running(const ProcessMemory& memory, bool has_other_modules) const;
  void forget_changes(const ProcessMemory& memory) const;

  /// Returns once the agent has forgotten the last recording. `auxv` is the process's.
  void start_agent(const ProcessMemory& memory, BorrowedThread& thread, std::string_view auxv) const;

private:
  InjectedRuntime(const RuntimeFile& file, uint64_t start) : file_(&file), start_(start) {}

  uint64_t injection() const { return start_ + file_->injection(); }

  const RuntimeFile* file_;
  uint64_t start_;
};

} // namespace tracer::recorder
