// The recorder's end of one thread's rings: see abi/ring.h. The program can write over the ring, so any word
// may be anything.
#pragma once

#include "recorder/stacks/stack_tracker.h"
#include "recorder/system/host.h"

namespace tracer::recorder {

class RingReader {
public:
  /// What `Notice::overwritten` and `Notice::lost` stand for.
  struct Skipped {
    uint64_t end;
    uint64_t calls;
  };

  RingReader(abi::Ring& ring, const Clock& clock, Host& host) : ring_(&ring), clock_(clock), host_(host) {}

  /// In place of one that was never written.
  void begin_at(abi::Ring& ring) { ring_ = &ring; }

  /// The next event, or nothing if it hasn't been written. It takes any new bases before that itself, and
  /// stops at the event's first data word, if it has any.
  std::optional<abi::Event> peek();
  /// Gives the time and the sp of the event from `peek`.
  RingWindow& window() { return window_; }
  /// Moves past the event from `peek`. Returns its data, which lasts until the next call.
  std::string_view take();
  const Skipped& skipped() const { return skipped_; }

  /// The index of the next word.
  uint32_t cursor() const { return cursor_; }
  /// The words from the next one on, written or not: at most `most`, and none past the end of the lap.
  std::span<const uint64_t> words_ahead(uint32_t most) const;
  void advance(size_t words) { cursor_ += static_cast<uint32_t>(words); }

  /// Lets the thread write over the words that have been taken, and wakes it if it waits for that. If
  /// `more_follows`, that can wait for half a ring: on one core, each wake switches to the thread and back.
  void release_space(bool more_follows = false);

  uint64_t damaged_words() const { return damaged_words_; }

private:
  std::optional<abi::Event> word(uint32_t ahead) const;
  std::optional<abi::Event> word_behind_data();
  void take_data(uint64_t word, uint32_t index);
  void take_time_base();
  void move_on();
  std::optional<abi::Event> peek_in_prelude();
  uint64_t nanoseconds(uint64_t ticks) const;

  abi::Ring* ring_;
  uint64_t serial_ = 0;
  std::vector<abi::Remnant> prelude_; ///< What is left of it, last first, with times in nanoseconds.
  Skipped skipped_{};
  const Clock& clock_;
  Host& host_;
  uint32_t cursor_ = abi::ring_words;
  uint32_t last_wake_ = cursor_;
  uint32_t data_words_ = 0; ///< Those before the event from `peek`.
  std::string data_;
  RingWindow window_;
  uint64_t damaged_words_ = 0;
};

} // namespace tracer::recorder
