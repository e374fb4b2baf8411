// Has a stopped thread make system calls for us, and then puts it back as it was.
//
// It makes them in the runtime's *bootstrap*, which we copy into the unused end of a page of code. If we are
// killed at any point, the thread runs on to the end of that, which restores its registers and its signal
// mask, and jumps to where it was.
#pragma once

#include "recorder/inject/runtime_file.h"
#include "recorder/inject/stopped_process.h"
#include "recorder/inject/system_calls.h"
#include "recorder/system/procfs.h"

namespace tracer::recorder {

class BorrowedThread {
public:
  /// Whether it can leave its place and come back, and be none the worse.
  static bool can_borrow(const StoppedThread& thread, const ProcessMemory& memory);

  /// `mappings` are all of the process's.
  BorrowedThread(StoppedThread& thread, const ProcessMemory& memory, const std::vector<Mapping>& mappings,
                 const RuntimeFile& runtime);
  ~BorrowedThread();
  BorrowedThread(const BorrowedThread&) = delete;

  /// A negated errno if it fails.
  int64_t try_call(const SystemCall& call, std::initializer_list<uint64_t> arguments);
  uint64_t call(const SystemCall& call, std::initializer_list<uint64_t> arguments);

  /// Starts a thread with all signals blocked. It begins in the bootstrap, so this waits for `has_started`.
  void start_thread(uint64_t entry, uint64_t sp, uint64_t thread_pointer,
                    const std::function<bool()>& has_started);

private:
  std::string bootstrap_for(uint64_t thread_entry) const;
  int64_t run(uint64_t code, const SystemCall& call, std::initializer_list<uint64_t> arguments);
  bool run_until(ThreadStop::Kind kind);
  void set_mask(uint64_t mask) const;

  StoppedThread& thread_;
  const ProcessMemory& memory_;
  const RuntimeFile& runtime_;
  uint64_t mask_ = thread_.signal_mask();
  uint64_t place_ = 0;
  std::string replaced_; ///< Empty if the bootstrap must stay.
  bool has_moved_ = false;
};

} // namespace tracer::recorder
