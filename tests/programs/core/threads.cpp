// Four threads run methods, templates and a lambda, after a static constructor has made a call before main.
// build: c++ -O0 -pg -pthread
// build: c++ -O2 -pg -pthread
// build: clang++ -O0 -pg -pthread
// build: clang++ -O2 -pg -pthread
// out: seed 42\ntotals 999042 3998084 8997126 15996168
// status: 3
// calls: main=1 Settings::Settings=1 make_seed=1 bank::work=4 bank::Account::deposit=10000
// calls: bank::Account::total=4 bank::twice=10004
// edges: Settings::Settings>make_seed operator,operator()>bank::work bank::work>bank::Account::deposit
// edges: bank::work,bank::Account::deposit>bank::twice main>bank::Account::total
#include <cstdio>
#include <thread>

#ifdef __clang__
#define TRACED __attribute__((noinline))
#else
#define TRACED __attribute__((noipa))
#endif
#define BARRIER() asm volatile("" ::: "memory")

TRACED int make_seed() {
  volatile int seed = 42;
  return seed;
}

struct Settings {
  TRACED Settings() : seed(make_seed()) { BARRIER(); }
  int seed;
} settings;

namespace bank {

template <typename T>
TRACED T twice(T value) {
  volatile T copy = value; // Makes each instance large enough to patch.
  return copy + value;
}

class Account {
public:
  TRACED void deposit(int amount) { total_ += twice(amount); }
  TRACED int total() const {
    BARRIER();
    return total_;
  }
  void add_bonus(int amount) { total_ += amount; }

private:
  int total_ = 0;
};

TRACED void work(Account& account, int rank) {
  for (int i = 0; i < 1000 * rank; i++) account.deposit(i);
  account.add_bonus(twice(0.5 * rank) * settings.seed);
  BARRIER();
}

} // namespace bank

int main() {
  std::printf("seed %d\ntotals", settings.seed);
  bank::Account accounts[4];
  std::thread threads[4];
  for (int i = 0; i < 4; i++)
    threads[i] = std::thread([&accounts, i]() TRACED {
      bank::work(accounts[i], i + 1);
      BARRIER();
    });
  for (int i = 0; i < 4; i++) {
    threads[i].join();
    std::printf(" %d", accounts[i].total());
  }
  std::puts("");
  return 3;
}
