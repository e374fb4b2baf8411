#include "abi/ring.h"

#include <doctest/doctest.h>

#include <set>

namespace tracer::abi {

TEST_CASE("the same data makes another word in each lap of a ring, and comes back") {
  constexpr uint32_t laps = UINT32_MAX / ring_words + 1;
  for (const uint64_t data : {uint64_t{0}, uint64_t{0x7ffd12345670}, UINT64_MAX - 5}) {
    std::set<uint64_t> words;
    for (uint32_t lap = 0; lap < laps; lap++) {
      const uint32_t index = lap * ring_words + 5;
      const uint64_t word = data_word(EventKind::first_data, data, 0, index);
      REQUIRE(is_written(word, index));
      REQUIRE(data_in(word, index) == data);
      REQUIRE(data_size(word) == sizeof data);
      words.insert(word);
    }
    CHECK(words.size() == laps);
  }
}

} // namespace tracer::abi
