// Real library code: build, print and parse a document with nlohmann/json.
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>
int main(int, char** argv) {
  nlohmann::json doc;
  unsigned seed = 1;
  for (int i = 0, n = atoi(argv[1]); i < n; i++) {
    seed = seed * 1103515245 + 12345;
    doc["k" + std::to_string(seed >> 12)] = {
        {"id", i}, {"ratio", seed / 7.0}, {"tags", {"a", "bb", nullptr, true}}};
  }
  auto text = doc.dump(2);
  printf("%zu %d\n", text.size(), nlohmann::json::parse(text) == doc);
}
