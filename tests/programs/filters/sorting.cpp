// The user's functions run beneath the standard library's.
#include <algorithm>
#include <vector>

namespace app {
bool before(int a, int b) { return a < b; }
void arrange(std::vector<int>& numbers) { std::sort(numbers.begin(), numbers.end(), before); }
} // namespace app

int main() {
  std::vector<int> numbers = {2, 1};
  app::arrange(numbers);
}
