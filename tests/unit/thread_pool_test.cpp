#include "utils/error.h"
#include "utils/thread_pool.h"

#include <doctest/doctest.h>
#include <pthread.h>

namespace tracer {
namespace {

/// While one lives no thread can be made, since no stack of this size fits the address space.
class NoMoreThreads {
public:
  NoMoreThreads() {
    REQUIRE(pthread_getattr_default_np(&usual_) == 0);
    pthread_attr_t huge;
    pthread_attr_init(&huge);
    REQUIRE(pthread_attr_setstacksize(&huge, SIZE_MAX - (size_t{1} << 20) + 1) == 0);
    REQUIRE(pthread_setattr_default_np(&huge) == 0);
    pthread_attr_destroy(&huge);
  }
  ~NoMoreThreads() {
    pthread_setattr_default_np(&usual_);
    pthread_attr_destroy(&usual_);
  }
  NoMoreThreads(const NoMoreThreads&) = delete;

private:
  pthread_attr_t usual_ = {};
};

std::thread::id running_thread() { return std::this_thread::get_id(); }

TEST_CASE("a pool runs tasks on another thread, and passes on their failures") {
  ThreadPool pool(2);
  CHECK((pool.submit(running_thread).result.get() != running_thread()));
  auto failing = pool.submit([] { fail("no room"); });
  CHECK_THROWS_WITH(pool.finish(failing), "no room");
}

TEST_CASE("a pool that gets no thread runs its tasks in the caller") {
  const NoMoreThreads limit;
  ThreadPool pool(2);
  CHECK((pool.submit(running_thread).result.get() == running_thread()));
}

TEST_CASE("while a pool is busy, a task can be dropped or finished by the caller") {
  ThreadPool pool(1);
  std::promise<void> release;
  const auto busy = pool.submit([released = release.get_future().share()] { released.wait(); });
  bool dropped_task_ran = false;
  pool.submit([&] { dropped_task_ran = true; });
  auto queued = pool.submit(running_thread);
  CHECK((pool.finish(queued) == running_thread()));
  release.set_value();
  pool.submit([] {}).result.get();
  CHECK(!dropped_task_ran);
}

} // namespace
} // namespace tracer
