// What pointers and references lead to. A comment with `=>` is a call as `replay` shows it, in order.
#include <string>

struct Request {
  int id;
  const char* path;
  Request* next;
};
struct Large {
  short first;
  const char* name;
  char buffer[200];
  int last;
};
struct Device {
  volatile unsigned fifo;
};
struct Opaque;
struct Counter {
  explicit Counter(int start) : total(start) {}
  int add(int amount) { return total += amount; }
  int total;
};

Request fallback{9, "/", &fallback};
int totals[4] = {1, 2, 3, 4};

Request* serve(Request* request) { return request->next; }
void refer(const Request&, const std::string*, const double&) {}
void count(int*, int**, const char**) {}
void partly(Large*) {}
void untouched(Device*, volatile int*, Opaque*, unsigned char*, Request*) {}

int main() {
  Request request{1, "/a", &fallback};
  // => serve(ADDRESS -> {id: 1, path: "/a", next: &fallback}) = &fallback -> {id: 9, path: "/", next: &fallback}
  for (int i = 0; i < 3; i++) serve(&request); // The later ones take the recorder's quick path.
  // => serve(ADDRESS -> {id: 1, path: "/a", next: &fallback}) = &fallback -> {id: 9, path: "/", next: &fallback}
  // => serve(ADDRESS -> {id: 1, path: "/a", next: &fallback}) = &fallback -> {id: 9, path: "/", next: &fallback}
  const std::string text = "text";
  // => refer(ADDRESS -> {id: 2, path: NULL, next: 0}, ADDRESS -> "text", ADDRESS -> 0.5)
  refer({2, nullptr, nullptr}, &text, 0.5);
  int* third = &totals[2];
  count(totals, &third, &request.path); // => count(&totals -> 1, ADDRESS -> &totals+8, ADDRESS -> "/a")
  count(nullptr, (int**)8, (const char**)4096); // => count(0, 0x8, 0x1000)
  Large large{3, "large", "", 4};
  partly(&large); // => partly(ADDRESS -> {first: 3, name: "large", ...})
  Device device{};
  // => untouched(ADDRESS, ADDRESS, ADDRESS, ADDRESS, 0)
  untouched(&device, &request.id, (Opaque*)&device, (unsigned char*)&device, nullptr);
  Counter counter(1); // => Counter::Counter(ADDRESS, 1)ANY
  counter.add(2);     // => Counter::add(ADDRESS -> {total: 1}, 2) = 3
}
