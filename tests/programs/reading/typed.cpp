// Calls with every type of value that uftrace records. With -DPLUGIN, a library for it to open.
#ifdef PLUGIN
extern "C" int plug(int x) { return x + 1; }
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <string>
#include <sys/mman.h>

enum color { red, green = 5, blue };
struct Point {
  int x, y;
};
struct Big {
  long words[5];
};
struct Empty {};

namespace app {
int scalars(char, short, bool, unsigned, long, float) { return -1; }
// NOLINTNEXTLINE(performance-unnecessary-value-param): a string by value is what is being traced
int texts(const std::string*, std::string, const char*) { return 1; }
color paint(color c) { return c; }
Point structs(Point p, int, Big, Empty, int) { return p; }
long double wide(long double x, int) { return x; }
void point_at(color (*)(color)) {}
void fail() { throw 1; }
void pass_on() { fail(); }
int descend(int n) { return n == 0 ? 0 : descend(n - 1) + 1; }
} // namespace app

int main(int argc, char**) {
  if (argc > 1) return app::descend(2500) != 2500;
  app::scalars('x', -2, true, 4000000000u, -5000000, 1.5);
  app::texts(nullptr, "two\nlines", "");
  app::texts(nullptr, std::string(200, 'a'), nullptr);
  app::paint(blue);
  app::structs({1, 2}, 3, {}, {}, 9);
  app::wide(-2.5, 7);
  app::point_at(app::paint);
  try {
    app::pass_on();
  } catch (int) {
  }
  reinterpret_cast<int (*)(int)>(dlsym(dlopen("./libplugin.so", RTLD_NOW), "plug"))(4);
  mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  open("missing", O_RDONLY);
}
#endif
