// A C++20 coroutine is resumed many times, and calls traced functions in between.
// build: c++ -O2 -pg -std=c++20
// out: sum 285
// calls: main=1 square=10 pull=11
#include <coroutine>
#include <cstdio>

#define TRACED __attribute__((noipa))

struct Squares {
  struct promise_type {
    int value = 0;
    Squares get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int next) { return value = next, std::suspend_always(); }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};

TRACED int square(int x) { return x * x; }

Squares squares() {
  for (int x = 0; x < 10; x++) co_yield square(x);
}

TRACED bool pull(Squares source) {
  source.handle.resume();
  return !source.handle.done();
}

int main() {
  const Squares source = squares();
  int sum = 0;
  while (pull(source)) sum += source.handle.promise().value;
  source.handle.destroy();
  std::printf("sum %d\n", sum);
}
