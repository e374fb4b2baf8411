// The recorder's end of one thread's ring: see abi/ring.h. The program can write over the ring, so any word
// may be anything.
#pragma once

#include "recorder/stacks/stack_tracker.h"
#include "recorder/system/host.h"

namespace tracer::recorder {

class RingReader {
public:
  struct Attachment {
    abi::AttachmentKind kind;
    std::string bytes;
  };

  RingReader(abi::Ring& ring, const Clock& clock, Host& host) : ring_(ring), clock_(clock), host_(host) {}

  /// The next event, or nothing if it hasn't been written. It takes any `rebase` before that itself.
  std::optional<abi::Event> peek();
  /// Gives the time and the sp of the event from `peek`.
  const RingWindow& window() const { return window_; }

  /// The index of the next word.
  uint32_t cursor() const { return cursor_; }
  /// The words from the next one on, written or not: at most `most`, and none past the end of the lap.
  std::span<const uint64_t> words_ahead(uint32_t most) const;

  // Each of these moves past the event from `peek`.
  void advance(size_t words) { cursor_ += static_cast<uint32_t>(words); }
  /// Nothing if it is damaged.
  std::optional<Attachment> take_attachment(abi::Event event);
  void skip_damaged_word();

  /// Lets the thread write over the words that have been taken, and wakes it if it waits for that.
  void release_space();

  uint64_t damaged_words() const { return damaged_words_; }

private:
  uint64_t word(uint32_t ahead) const;
  uint64_t data(uint32_t ahead) const { return abi::data_in(word(ahead), cursor_ + ahead); }
  bool has_data_words(uint32_t count) const;

  abi::Ring& ring_;
  const Clock& clock_;
  Host& host_;
  uint32_t cursor_ = abi::ring_words;
  RingWindow window_;
  uint64_t damaged_words_ = 0;
};

} // namespace tracer::recorder
