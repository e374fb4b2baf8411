#include "recorder/remote/header_diff.h"

#include "utils/error.h"

namespace tracer::recorder::remote {

HeaderDiff::HeaderDiff(void* header, size_t size)
    : words_(static_cast<uint32_t*>(header)), known_(size / sizeof *words_) {}

HeaderDiff::HeaderDiff(abi::Session& session) : HeaderDiff(&session, offsetof(abi::Session, slab_count)) {}

HeaderDiff::HeaderDiff(abi::Slot& slot, uint32_t owner)
    : HeaderDiff(&slot, owner & abi::owner_is_process ? offsetof(abi::Channel, messages)
                                                      : offsetof(abi::Ring, words)) {}

std::vector<WordChange> HeaderDiff::take_changes() {
  std::vector<WordChange> changes;
  for (auto index = static_cast<uint32_t>(known_.size()); index-- > 0;)
    if (const uint32_t value = load_acquire(words_[index]); std::exchange(known_[index], value) != value)
      changes.push_back({index, value});
  return changes;
}

void HeaderDiff::apply(const std::vector<WordChange>& changes) {
  for (const auto [index, value] : changes) {
    if (index >= known_.size()) fail("it names word {} of a header that has {}", index, known_.size());
    store_release(words_[index], known_[index] = value);
  }
}

void HeaderDiff::announce(const std::vector<WordChange>& changes) const {
  for (const WordChange& change : changes) wake(words_[change.index]);
}

} // namespace tracer::recorder::remote
