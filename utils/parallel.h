#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>

namespace tracer {

/// Hands out the numbers below a count, each once.
class JobNumbers {
public:
  explicit JobNumbers(size_t count) : count_(count) {}

  std::optional<size_t> next() {
    const size_t number = next_++;
    return number < count_ ? std::optional(number) : std::nullopt;
  }
  void cancel() { next_ = count_; }

private:
  size_t count_;
  std::atomic<size_t> next_ = 0;
};

/// Runs `work` here and on a thread for each other core, but on no more threads than there are jobs. Each
/// takes jobs until none is left. Throws what one of them threw.
void work_in_parallel(size_t job_count, const std::function<void(JobNumbers&)>& work);

} // namespace tracer
