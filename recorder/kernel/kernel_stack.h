// Rebuilds the kernel's calls for one task: its system calls, and its page faults and interrupts outside
// those.
//
// The function_graph tracer gives each entry and exit. Before Linux 6.10 an instance can't have it, and the
// function tracer gives only each entry, with its return address. That shows which earlier calls have ended,
// and they are taken to have lasted until then. Tracepoints end a system call and an interrupt either way. A
// page fault then ends as its handler unlocks the address space, which is the last thing that it does.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tracer::recorder {

/// On ARM, on x86, and on AArch64, where the first can't always be traced. All show under the first name.
inline constexpr std::string_view page_fault_handlers[] = {"do_page_fault", "do_user_addr_fault",
                                                           "do_mem_abort"};
inline constexpr std::string_view page_fault_unlock = "up_read";

struct KernelStep {
  enum class Kind : uint8_t { enter, leave, lost_exit, event };

  uint64_t time;
  uint32_t tid;
  Kind kind;
  uint32_t depth = 0;         ///< 1 for a system call, a page fault or an interrupt.
  std::string_view name = {}; ///< For an entry or an event. It lasts as long as the recording.
  uint64_t address = 0;       ///< For an entry.
  std::string text = {};      ///< Of an event.
  bool is_interrupt = false;
};

/// A function, or the one that a return address is in.
struct KernelSymbol {
  uint64_t start = 0; ///< From the start of the kernel's code, which moves at each boot.
  std::string_view name = {};
};

class KernelStack {
public:
  /// Adds the calls down to `depth` to `steps`, strictly nested.
  KernelStack(uint32_t tid, uint32_t depth, std::vector<KernelStep>& steps)
      : tid_(tid), depth_(depth), steps_(steps) {}

  void begin_system_call(uint64_t time, bool is_wanted);
  void end_system_call(uint64_t time);
  /// One that comes while the task is in the kernel is ignored.
  void begin_interrupt(uint64_t time, KernelSymbol kind);
  void end_interrupt(uint64_t time, KernelSymbol kind);
  /// Events are missing, from the last one on.
  void lose_track();

  bool is_in_kernel() const { return is_in_system_call_ || !calls_.empty(); }

  // From the function tracer.
  void call(uint64_t time, KernelSymbol function, uint64_t return_address, KernelSymbol caller);
  // From function_graph, which counts its levels from wherever it has begun.
  void enter(uint64_t time, KernelSymbol function, int32_t level);
  void leave(uint64_t time, int32_t level);

private:
  static constexpr int32_t interrupt_level = INT32_MIN; ///< Below those of all functions.

  struct Call {
    uint64_t function;
    uint64_t return_address = 0;
    uint64_t caller = 0;
    int32_t level = 0;
  };

  size_t count_callers(const Call& call) const;
  std::string_view outermost_name(std::string_view function);
  void push(uint64_t time, std::string_view name, const Call& call);
  void pop_down_to(size_t count, uint64_t time, KernelStep::Kind kind);

  uint32_t tid_;
  uint32_t depth_;
  std::vector<KernelStep>& steps_;
  std::vector<Call> calls_;
  bool is_in_system_call_ = false;
  bool awaits_handler_ = false;
  uint64_t last_time_ = 0;
};

} // namespace tracer::recorder
