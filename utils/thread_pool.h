#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace tracer {

/// Runs functions on other threads, starting them in the order that they came. It makes do with the threads
/// that the system gives it, even none. Only the thread that owns the pool may call it.
class ThreadPool {
  struct Job {
    std::packaged_task<void()> run;
    bool has_started = false;
  };

public:
  /// Dropping a task cancels it, unless it has started.
  template <typename Result>
  struct Task {
    std::shared_ptr<Job> job;
    /// `get` waits, and throws what the function threw.
    std::future<Result> result;
  };

  /// The threads start with the first `submit`.
  explicit ThreadPool(size_t thread_count) : threads_to_start_(thread_count) {}
  /// Waits for the tasks that have started, and cancels the rest.
  ~ThreadPool();

  /// A task that runs only when it is given to `finish`.
  template <typename Function>
  static Task<std::invoke_result_t<Function>> defer(Function function) {
    std::packaged_task<std::invoke_result_t<Function>()> task(std::move(function));
    auto result = task.get_future();
    return {std::make_shared<Job>(Job{std::packaged_task<void()>(std::move(task))}), std::move(result)};
  }

  /// Queues the function, or runs it at once if there is no thread.
  template <typename Function>
  Task<std::invoke_result_t<Function>> submit(Function function) {
    auto task = defer(std::move(function));
    enqueue(task.job);
    return task;
  }

  /// Like `task.result.get()`, but runs this task or others here instead of waiting idly. So with this, tasks
  /// may overlap even in a pool of one thread.
  template <typename Result>
  Result finish(Task<Result>& task) {
    std::unique_lock lock(mutex_);
    run_once(*task.job, lock);
    while (task.result.wait_for(std::chrono::seconds(0)) != std::future_status::ready && !queue_.empty())
      run_next(lock);
    lock.unlock();
    return task.result.get();
  }

private:
  void start_threads();
  void enqueue(const std::shared_ptr<Job>& job);
  void work();
  void run_next(std::unique_lock<std::mutex>& lock);
  static void run_once(Job& job, std::unique_lock<std::mutex>& lock);

  size_t threads_to_start_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::weak_ptr<Job>> queue_;
  bool is_stopping_ = false;
  std::vector<std::thread> threads_;
};

} // namespace tracer
