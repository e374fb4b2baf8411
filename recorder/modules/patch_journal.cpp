#include "recorder/modules/patch_journal.h"

#include <algorithm>

namespace tracer::recorder {

void PatchJournal::add_area(uint64_t address, std::vector<uint8_t> code) {
  areas_.push_back(std::make_shared<const Area>(Area{address, std::move(code)}));
}

void PatchJournal::add_writes(std::vector<arch::CodeWrite> writes) {
  if (writes.empty()) return;
  batches_.push_back(std::make_shared<const std::vector<arch::CodeWrite>>(std::move(writes)));
}

void PatchJournal::forget(binary::AddressRange addresses) {
  std::erase_if(areas_, [&](const auto& area) { return addresses.contains(area->address); });
  std::erase_if(batches_, [&](const auto& batch) { return addresses.contains(batch->front().address); });
}

const PatchJournal::Area* PatchJournal::area_at(uint64_t address) const {
  const auto area =
      std::ranges::find_if(areas_, [&](const auto& each) { return each->addresses().contains(address); });
  return area == areas_.end() ? nullptr : area->get();
}

const arch::CodeWrite* PatchJournal::write_at(uint64_t address) const {
  for (auto batch = batches_.rbegin(); batch != batches_.rend(); ++batch) {
    const auto write = std::ranges::lower_bound(**batch, address, {}, &arch::CodeWrite::address);
    if (write != (*batch)->end() && write->address == address) return &*write;
  }
  return nullptr;
}

} // namespace tracer::recorder
