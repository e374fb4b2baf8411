// What C++ adds to kinds.c.
#include <string>
#include <string_view>

#ifdef __clang__
#define TRACED __attribute__((noinline))
#else
#define TRACED __attribute__((noipa))
#endif

TRACED void use(int, ...) { __asm__ volatile("" ::: "memory"); }

enum class Level : unsigned char { low, high = 200 };
struct Base {
  int id;
};
struct Plain : Base {
  Plain() = default;
  Plain(const Plain&) = default;
  Plain(int id, int extra) : Base{id}, extra(extra) {}
  static int instances;
  int extra;
};
struct Owner {
  ~Owner() { use(0, this); }
  int handle;
};
struct Empty {};

struct Counter {
  TRACED int add(int amount) {
    use(0, this, amount);
    return total += amount;
  }
  int total = 1;
};

TRACED std::string strings(std::string a, const std::string& b, std::string_view c, int d) {
  use(0, &a, &b, &c, d);
  return a + b;
}
TRACED std::string_view view(std::string_view a) {
  use(0, &a);
  return a;
}
TRACED Level level(Level a, char32_t b) {
  use(0, a, b);
  return a;
}
TRACED Plain plain(Plain a, int b) {
  use(0, &a, b);
  return a;
}
TRACED Owner owner(Owner a, int b) {
  use(0, &a, b);
  return {a.handle + b};
}
TRACED int empty(Empty, int b) {
  use(0, b);
  return b;
}
template <typename... Types>
TRACED int pack(int a, Types... more) {
  use(0, a, more...);
  return a;
}

int main() {
  // => strings("short", "too long to be kept inside", "vie", 4) = "shorttoo long to be kept inside"
  strings("short", "too long to be kept inside", std::string_view("view", 3), 4);
  view({});                 // => view("") = ""
  level(Level::high, U'é'); // => level(high, '\u{e9}') = high
  plain({1, 2}, 3);         // => plain({{id: 1}, extra: 2}, 3) = {{id: 1}, extra: 2}
  owner({4}, 5);            // => owner({handle: 4}, 5) = {handle: 9}
  empty({}, 6);             // => empty({}, 6) = 6
  pack(1, 2.5, 'c');        // => pack(1, 2.5, 'c') = 1
  Counter().add(2);         // => Counter::add(ADDRESS -> {total: 1}, 2) = 3
}
