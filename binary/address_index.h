// Sorts and searches items by address. Code is spread evenly enough that the high bits of an address lead
// almost straight to its item. Where it isn't, this is as quick as a plain sort or search.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

namespace tracer::binary {

/// Divides the addresses of some items into buckets of equal width, and knows where each starts once they are
/// sorted.
class AddressIndex {
public:
  AddressIndex() = default;

  /// The items may be in any order.
  template <typename Items, typename AddressOf>
  AddressIndex(const Items& items, AddressOf address_of) {
    if (items.empty()) return;
    const auto [lowest, highest] = std::ranges::minmax_element(items, {}, address_of);
    lowest_ = std::invoke(address_of, *lowest);
    const uint64_t extent = std::invoke(address_of, *highest) - lowest_;
    shift_ = std::min<int>(std::bit_width(extent / items.size()), 63);
    starts_.resize((extent >> shift_) + 2);
    for (const auto& item : items) starts_[bucket_of(std::invoke(address_of, item)) + 1]++;
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  /// The last item whose address is at most `address`, or null.
  template <typename Item, typename AddressOf>
  const Item* last_at_or_before(std::span<const Item> sorted, uint64_t address, AddressOf address_of) const {
    if (sorted.empty() || address < lowest_) return nullptr;
    const size_t bucket = bucket_of(address);
    return std::ranges::upper_bound(&sorted[0] + starts_[bucket], &sorted[0] + starts_[bucket + 1], address,
                                    {}, address_of) -
           1;
  }

  /// The positions of the items, in order of their addresses and then of `is_before`.
  template <typename Item, typename AddressOf, typename IsBefore>
  std::vector<uint32_t> order(const std::vector<Item>& items, AddressOf address_of,
                              IsBefore is_before) const {
    std::vector<uint32_t> positions(items.size());
    std::vector<uint32_t> ends = starts_;
    for (uint32_t i = 0; i < items.size(); i++)
      positions[ends[bucket_of(std::invoke(address_of, items[i]))]++] = i;
    const auto compare = [&](uint32_t a, uint32_t b) {
      const uint64_t first = std::invoke(address_of, items[a]);
      const uint64_t second = std::invoke(address_of, items[b]);
      return first != second ? first < second : is_before(items[a], items[b]);
    };
    for (size_t bucket = 0; bucket < starts_.size(); bucket++)
      if (ends[bucket] - starts_[bucket] > 1)
        std::sort(positions.begin() + starts_[bucket], positions.begin() + ends[bucket], compare);
    return positions;
  }

private:
  size_t bucket_of(uint64_t address) const {
    return static_cast<size_t>(std::min<uint64_t>((address - lowest_) >> shift_, starts_.size() - 2));
  }

  uint64_t lowest_ = 0;
  int shift_ = 0;
  std::vector<uint32_t> starts_; ///< And the end of the last.
};

} // namespace tracer::binary
