// Every change that has been ordered to one process's code.
#pragma once

#include "arch/patch_plan.h"

namespace tracer::recorder {

/// A write holds the bytes that it replaced, so it is undone by the same write with the two swapped. That is
/// safe for one that failed too, since the runtime skips a write that doesn't find the bytes it expects.
///
/// Copies share their contents, so a forked child's costs little.
class PatchJournal {
public:
  /// Memory that was mapped for a module's thunks, and filled.
  struct Area {
    uint64_t address;
    std::vector<uint8_t> code;

    binary::AddressRange addresses() const { return {address, address + code.size()}; }
  };

  void add_area(uint64_t address, std::vector<uint8_t> code);
  /// `writes` is sorted by address, and all are in one module or one area.
  void add_writes(std::vector<arch::CodeWrite> writes);
  /// For code that has been unmapped.
  void forget(binary::AddressRange addresses);

  /// Null if there is none.
  const Area* area_at(uint64_t address) const;
  /// The latest that starts there, or null.
  const arch::CodeWrite* write_at(uint64_t address) const;

  bool operator==(const PatchJournal&) const = default;

private:
  std::vector<std::shared_ptr<const Area>> areas_;
  std::vector<std::shared_ptr<const std::vector<arch::CodeWrite>>> batches_; ///< Oldest first. None is empty.
};

} // namespace tracer::recorder
