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

TEST_CASE_FIXTURE(RingEnds, "an attachment wraps round the ring's end, and the old lap is not read again") {
  constexpr uint32_t filler = abi::ring_words - 3;
  for (uint32_t i = 0; i < filler; i++) writer.put(abi::EventKind::enter, 1);
  reader.advance(filler);
  CHECK(reader.words_ahead(100).size() == 3);
  writer.attach(abi::AttachmentKind::thread_name, "more than fourteen bytes");
  const auto attachment = reader.take_attachment(next_event()).value_or(RingReader::Attachment{});
  CHECK(attachment.bytes == "more than fourteen bytes");
  CHECK(!reader.peek());

  ring.is_waiting = 1;
  reader.release_space();
  CHECK(ring.read == filler + 6);
  CHECK(ring.is_waiting == 0);
}

TEST_CASE_FIXTURE(RingEnds, "a damaged attachment costs one word") {
  SUBCASE("its size disagrees with its count of words") {
    writer.put(abi::EventKind::attachment, 500);
    writer.put_data(3);
  }
  SUBCASE("its data isn't written") {
    writer.put(abi::EventKind::attachment, 2);
    writer.put_data(3);
  }
  CHECK(!reader.take_attachment(next_event()));
  CHECK(reader.cursor() == abi::ring_words + 1);
  CHECK(reader.damaged_words() == 1);
}

TEST_CASE_FIXTURE(RingEnds, "a rebase with no data doesn't carry the reader past the writer") {
  writer.put(abi::EventKind::rebase, 2);
  CHECK(!reader.peek());
  writer.put(abi::EventKind::leave, 4);
  CHECK(next_event().edge() == 4);
  CHECK(reader.damaged_words() == 1);
}

} // namespace
} // namespace tracer::recorder
