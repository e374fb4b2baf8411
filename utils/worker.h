#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace tracer {

/// Runs tasks in order on a second thread, or at once if the system has none to give. For one owner thread.
class Worker {
public:
  /// Finishes the tasks.
  ~Worker();

  /// Waits while a few are queued already.
  void add(std::function<void()> task);
  /// Returns when all have run. Throws what one of them threw.
  void wait();

private:
  bool start();
  void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_; ///< The first stays here while it runs.
  std::exception_ptr failure_;
  bool is_closing_ = false;
  std::thread thread_;
};

} // namespace tracer
