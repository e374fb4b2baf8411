#include "utils/thread_pool.h"

#include <system_error>
#include <utility>

namespace tracer {

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::start_threads() {
  try {
    for (; threads_to_start_ > 0; --threads_to_start_) threads_.emplace_back([this] { work(); });
  } catch (const std::system_error&) {
    threads_to_start_ = 0; // A limit on processes or memory was reached. Fewer threads will do.
  }
}

void ThreadPool::enqueue(const std::shared_ptr<Job>& job) {
  start_threads();
  std::unique_lock lock(mutex_);
  if (threads_.empty()) return run_once(*job, lock);
  queue_.push_back(job);
  lock.unlock();
  changed_.notify_one();
}

void ThreadPool::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return is_stopping_ || !queue_.empty(); });
    if (is_stopping_) return;
    run_next(lock);
  }
}

void ThreadPool::run_next(std::unique_lock<std::mutex>& lock) {
  const std::shared_ptr<Job> job = queue_.front().lock();
  queue_.pop_front();
  if (job) run_once(*job, lock);
}

void ThreadPool::run_once(Job& job, std::unique_lock<std::mutex>& lock) {
  if (std::exchange(job.has_started, true)) return;
  lock.unlock();
  job.run();
  lock.lock();
}

} // namespace tracer
