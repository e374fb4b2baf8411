// The headers in shared memory hold counts and flags, which either side may write. Each side remembers what
// the other has, and sends the words that differ.
#pragma once

#include "recorder/remote/protocol.h"

namespace tracer::recorder::remote {

class HeaderDiff {
public:
  explicit HeaderDiff(abi::Session& session);
  HeaderDiff(abi::Slot& slot, uint32_t owner);

  /// The last word first, since a count comes before what it publishes.
  std::vector<WordChange> take_changes();
  void apply(const std::vector<WordChange>& changes);
  /// Wakes whoever sleeps on the changed words.
  void announce(const std::vector<WordChange>& changes) const;

  /// What the other side has for this word of the header.
  uint32_t known(const uint32_t& word) const { return known_[&word - words_]; }

private:
  HeaderDiff(void* header, size_t size);

  uint32_t* words_;
  std::vector<uint32_t> known_;
};

} // namespace tracer::recorder::remote
