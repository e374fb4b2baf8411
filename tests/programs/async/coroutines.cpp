// Coroutines of every kind, on a scheduler of its own. A comment after an await names it for the tests.
#include <coroutine>
#include <pthread.h>
#include <utility>

#define TRACED __attribute__((noinline))

using Handle = std::coroutine_handle<>;

Handle ready;
volatile int sink;

/// Starts when it is awaited, and at its end resumes the coroutine that did so.
struct Task {
  struct promise_type;
  using Own = std::coroutine_handle<promise_type>;

  struct Final : std::suspend_always {
    Handle await_suspend(Own own) noexcept { return own.promise().awaiter; }
  };

  struct promise_type {
    Handle awaiter = std::noop_coroutine();
    Task get_return_object() { return {Own::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    Final final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };

  Task(Own handle) : own(handle) {}
  Task(Task&& other) noexcept : own(std::exchange(other.own, nullptr)) {}
  ~Task() {
    if (own) own.destroy();
  }
  bool await_ready() { return false; }
  Handle await_suspend(Handle awaiter) { return own.promise().awaiter = awaiter, own; }
  void await_resume() {}

  Own own;
};

/// Frees itself at its end.
struct Detached {
  struct promise_type {
    Detached get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };

  Handle own;
};

struct Turn : std::suspend_always {
  void await_suspend(Handle own) { ready = own; }
};

TRACED void work() { sink = 1; }

TRACED Task step() {
  co_await Turn(); // step
  work();
}

TRACED Task handle() {
  for (int i = 0; i < 3; i++) {
    co_await step(); // handle-step
  }
  work();
  co_await Turn(); // handle-own
}

TRACED Task stuck() {
  co_await step(); // stuck
}

TRACED Detached alone() {
  co_await Turn(); // alone
  work();
}

TRACED Task starter() {
  alone().own.resume();
  co_return;
}

TRACED void* resume_ready(void*) {
  const Handle next = ready;
  ready = nullptr;
  next.resume();
  return nullptr;
}

/// Each turn is on a thread of its own.
void finish(Handle first) {
  for (ready = first; ready;) {
    pthread_t thread;
    pthread_create(&thread, nullptr, resume_ready, nullptr);
    pthread_join(thread, nullptr);
  }
}

int main() {
  finish(handle().own);
  for (int i = 0; i < 2; i++) stuck().own.resume();
  for (int i = 0; i < 2; i++) finish(alone().own);
  finish(starter().own);
}
