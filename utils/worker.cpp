#include "utils/worker.h"

#include <system_error>
#include <utility>

namespace tracer {

Worker::~Worker() {
  std::unique_lock lock(mutex_);
  is_closing_ = true;
  lock.unlock();
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

bool Worker::start() {
  try {
    if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void Worker::add(std::function<void()> task) {
  constexpr size_t most_tasks = 4;
  if (!start()) return task();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return tasks_.size() < most_tasks; });
  tasks_.push_back(std::move(task));
  changed_.notify_one();
}

void Worker::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return tasks_.empty(); });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Worker::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return is_closing_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const std::function<void()>& task = tasks_.front();
    lock.unlock();
    try {
      task();
    } catch (...) {
      failure_ = std::current_exception();
    }
    lock.lock();
    tasks_.pop_front();
    changed_.notify_one();
  }
}

} // namespace tracer
