// Usage: exceptions COUNT. Each one passes eleven calls.
#include <string>

namespace {

struct Failure {};

[[gnu::noipa]] int descend(int levels) {
  if (levels == 0) throw Failure();
  return descend(levels - 1) * 3;
}

} // namespace

int main(int /*argc*/, char** argv) { // NOLINT(bugprone-exception-escape): a bad count may end it.
  int caught = 0;
  for (int left = std::stoi(argv[1]); left > 0; left--) {
    try {
      descend(10);
    } catch (const Failure&) {
      caught++;
    }
  }
  return caught > 0 ? 0 : 1;
}
