// A shell learns that its job has stopped only if `record` stops, with all its threads. A deputy is another
// process in the same memory, which carries on the calling thread's work meanwhile.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>

namespace tracer::recorder {

/// It uses the caller's thread-local variables, and the stack below the caller's frame. So until `take_over`
/// the caller may make only plain system calls, and no other thread may be at work.
class Deputy {
public:
  /// It is given what the doorbell read before the round, and may sleep while that stays the same.
  using Round = std::function<void(uint32_t doorbell)>;

  /// Repeats `round`. Does nothing if no process can be started.
  Deputy(const Round& round, uint32_t& doorbell);
  Deputy(const Deputy&) = delete;

  /// Waits for the end of the round, and throws what that threw. If a signal has killed the deputy, returns
  /// that: the work is then half done.
  int take_over();

private:
  void run();

  const Round& round_;
  uint32_t& doorbell_;
  int parent_;
  int pid_ = -1;
  std::atomic<bool> is_over_ = false;
  std::exception_ptr failure_;
};

} // namespace tracer::recorder
