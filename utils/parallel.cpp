#include "utils/parallel.h"

#include <sched.h>

#include <algorithm>
#include <csignal>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace tracer {
namespace {

size_t usable_cores() {
  constexpr int most = 16;
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::clamp(CPU_COUNT(&cores), 1, most) : most;
}

/// They block all signals, so that handlers stay on the calling thread.
std::vector<std::thread> start_helpers(size_t count, const std::function<void()>& run) {
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  sigdelset(&all, SIGBUS); // A mapped file may shrink.
  pthread_sigmask(SIG_BLOCK, &all, &previous);
  std::vector<std::thread> helpers;
  try {
    while (helpers.size() < count) helpers.emplace_back(run);
  } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): fewer threads will do
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return helpers;
}

} // namespace

void work_in_parallel(size_t job_count, const std::function<void(JobNumbers&)>& work) {
  JobNumbers jobs(job_count);
  if (job_count <= 1) return work(jobs);
  std::mutex mutex;
  std::exception_ptr failure;
  const std::function<void()> run = [&] {
    try {
      work(jobs);
    } catch (...) {
      jobs.cancel();
      const std::lock_guard lock(mutex);
      failure = std::current_exception();
    }
  };
  std::vector<std::thread> helpers = start_helpers(std::min(job_count, usable_cores()) - 1, run);
  run();
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

} // namespace tracer
