// The orders that answer one request of a process: see abi/channel.h.
#pragma once

#include "abi/channel.h"
#include "recorder/modules/patch_journal.h"

#include <deque>
#include <string>

namespace tracer::recorder {

/// Splits them into as many pages as the channel needs.
class Answer {
public:
  void add(abi::OrderKind kind, binary::AddressRange range = {}, Bytes data = {});
  void add_sites(std::span<const abi::Site> sites);
  /// `area` has its thunks, and may be empty.
  void forget_module(binary::AddressRange addresses, binary::AddressRange area);

  // Code is only ever written by these two, so the journal is complete.
  /// Fills the area, and makes it executable.
  void fill_area(uint64_t address, std::vector<uint8_t> code, PatchJournal& journal);
  /// `writes` is sorted.
  void patch(std::vector<arch::CodeWrite> writes, PatchJournal& journal);

  bool empty() const { return pages_.empty(); }
  /// An empty one if there is none.
  std::string take_page();

private:
  /// Makes sure that orders of this size in all go on one page.
  void keep_together(size_t size);

  std::deque<std::string> pages_;
};

} // namespace tracer::recorder
