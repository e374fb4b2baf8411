// An entry in ARM's table holds for a whole function, so moved instructions get a copy of their function's.
#include "arch/common/patchers.h"

namespace tracer::arch::arm {
namespace {

constexpr uint32_t cannot_unwind = 1;
constexpr uint32_t no_frame = 0x80b0b0b0;
constexpr uint32_t pop_ip_and_lr = 0x808500b0;

uint32_t prel31(uint64_t target, uint64_t origin) { return bits(target - origin, 30, 0); }

/// The second word of the entry for `address`, as it has to be at `place`. Both are link-time addresses.
uint32_t copy_of_entry(const binary::ElfFile& file, uint64_t address, uint64_t place) {
  const binary::Section* table = file.section(".ARM.exidx");
  if (table == nullptr) return cannot_unwind;
  const auto target_of = [&](size_t offset) {
    return table->addresses.begin + offset + sign_extend(peek<uint32_t>(table->bytes, offset), 31);
  };
  size_t count = 0; // of the entries that start at or before the address
  for (size_t end = table->bytes.size() / 8; count < end;) {
    const size_t middle = (count + end) / 2;
    if (target_of(8 * middle) <= address)
      count = middle + 1;
    else
      end = middle;
  }
  if (count == 0) return cannot_unwind;
  const auto word = peek<uint32_t>(table->bytes, 8 * count - 4);
  return word == cannot_unwind || bit(word, 31) ? word : prel31(target_of(8 * count - 4), place);
}

} // namespace

binary::AddressRange Patcher::write_unwind_table(Assembler& area, const Placement& placement,
                                                 const binary::ElfFile& file) const {
  area.align(4);
  const uint64_t table = area.here();
  const std::span<const FrameNote> notes = area.notes();
  for (size_t i = 0; i < notes.size(); i++) {
    const FrameNote& note = notes[i];
    if (i + 1 < notes.size() && notes[i + 1].address == note.address) continue;
    // The unwinder looks two bytes back, even from where a signal came.
    area.put32({prel31(note.address - 2, area.here())});
    // In the middle of a function, as at a probe, lr needn't hold a return address.
    area.put32({note.pushed > 8   ? cannot_unwind
                : note.pushed > 0 ? pop_ip_and_lr
                : !note.original  ? no_frame
                                  : copy_of_entry(file, *note.original - placement.bias - 2,
                                                  area.here() - placement.bias)});
  }
  return {table, area.here()};
}

} // namespace tracer::arch::arm
