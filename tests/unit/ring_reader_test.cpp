#include "recorder/drain/ring_reader.h"
#include "tests/unit/fake_runtime.h"

#include <doctest/doctest.h>

namespace tracer::recorder {
namespace {

struct RingEnds {
  /// Fails the test if there is none.
  abi::Event next_event() {
    const std::optional<abi::Event> event = reader.peek();
    REQUIRE(event);
    return event.value_or(abi::Event{});
  }

  test::FakeHost host;
  Clock clock{host, abi::Clock::monotonic};
  abi::Ring& ring = host.memory().slot(0).ring;
  test::RingWriter writer{ring};
  RingReader reader{ring, clock, host};
};

TEST_CASE_FIXTURE(RingEnds, "a ring's events count from the latest rebase") {
  CHECK(!reader.peek());
  writer.rebase(100, 0x1000);
  writer.rebase(5000, 0x7000);
  writer.put(abi::EventKind::enter, 9, 0x20, 3);
  const abi::Event event = next_event();
  CHECK(event.edge() == 9);
  CHECK(reader.window().time_of(event) == 5003);
  CHECK(reader.window().sp_of(event) == 0x7020);
}

TEST_CASE_FIXTURE(RingEnds, "a rebase from the future is brought back to now") {
  writer.rebase(host.time + 1'000'000, 0);
  writer.put(abi::EventKind::enter, 1);
  CHECK(reader.window().time_of(next_event()) == host.time);
}

TEST_CASE_FIXTURE(RingEnds, "data wraps round the ring's end, and the old lap is not read again") {
  constexpr uint32_t filler = abi::ring_words - 3;
  for (uint32_t i = 0; i < filler; i++) writer.put(abi::EventKind::enter, 1);
  reader.advance(filler);
  CHECK(reader.words_ahead(100).size() == 3);
  writer.put(abi::Notice::thread_name, "more than fourteen bytes");
  CHECK(next_event().is(abi::Notice::thread_name));
  CHECK(reader.take() == "more than fourteen bytes");
  CHECK(!reader.peek());

  ring.is_waiting = 1;
  reader.release_space();
  CHECK(ring.read == filler + 5);
  CHECK(ring.is_waiting == 0);
}

TEST_CASE_FIXTURE(RingEnds, "data that a signal handler has interrupted goes to no event") {
  writer.put_data("interrupted");
  CHECK(!reader.peek());
  SUBCASE("by a call with values") {
    writer.put_data("own");
    writer.put(abi::EventKind::enter_with_values, 4);
    CHECK(next_event().edge() == 4);
    CHECK(reader.take() == "own");
  }
  SUBCASE("by a call with none") {
    writer.put(abi::EventKind::enter, 4);
    CHECK(next_event().edge() == 4);
    CHECK(reader.take().empty());
  }
  CHECK(reader.damaged_words() == 0);
}

TEST_CASE_FIXTURE(RingEnds, "a damaged word costs only itself") {
  SUBCASE("data with no start") { writer.put(abi::EventKind::more_data, 1); }
  SUBCASE("a base with no data") { writer.put(abi::Notice::time_base, ""); }
  SUBCASE("an unknown kind") { writer.put(static_cast<abi::EventKind>(15), 1); }
  CHECK(!reader.peek());
  writer.put(abi::EventKind::leave, 4);
  CHECK(next_event().edge() == 4);
  CHECK(reader.damaged_words() == 1);
}

} // namespace
} // namespace tracer::recorder
