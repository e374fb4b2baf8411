// The waits of C++'s standard library.
#include "scene.h"

#include <condition_variable>
#include <mutex>
#include <shared_mutex>

std::mutex plain;
std::mutex guard;
std::shared_mutex table;
std::condition_variable ready;

CALLED void hold_mutex() {
  const std::lock_guard lock(plain);
  stall();
}
CALLED void wait_mutex() { const std::lock_guard lock(plain); }

CALLED void hold_reading() {
  const std::shared_lock lock(table);
  stall();
}
CALLED void wait_reading() { const std::unique_lock lock(table); }

CALLED void hold_condition() {
  stall();
  const std::lock_guard lock(guard);
  ready.notify_one();
  usleep(20000);
}
CALLED void wait_condition() {
  std::unique_lock lock(guard);
  ready.wait(lock); // NOLINT(bugprone-spuriously-wake-up-functions): one wait is what the test looks for.
}

int main() {
  scene(hold_mutex, wait_mutex);
  scene(hold_reading, wait_reading);
  scene(hold_condition, wait_condition);
}
