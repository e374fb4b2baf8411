// Function bounds from the unwind tables, which stripping leaves in place.
#include "binary/elf_tables.h"
#include "utils/checked.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <unordered_map>

namespace tracer::binary {
namespace {

/// The number in a DW_EH_PE_* field, before any base is added.
uint64_t read_encoded(ByteReader& reader, uint8_t encoding, bool is_64_bit) {
  switch (encoding & 0x0f) {
  case DW_EH_PE_absptr: return is_64_bit ? reader.u64() : reader.u32();
  case DW_EH_PE_udata4: return reader.u32();
  case DW_EH_PE_sdata4: return static_cast<uint64_t>(int64_t{reader.read<int32_t>()});
  case DW_EH_PE_udata8:
  case DW_EH_PE_sdata8: return reader.u64();
  default: reader.fail_here("unknown pointer encoding");
  }
}

/// How the FDEs of this CIE store their addresses.
uint8_t address_encoding(const Dwarf_CIE& cie, bool is_64_bit) {
  ByteReader data({cie.augmentation_data, cie.augmentation_data_size}, ".eh_frame");
  for (const char letter : std::string_view(cie.augmentation)) {
    if (letter == 'R') return data.u8();
    if (letter == 'L') data.skip(1);
    if (letter == 'P') read_encoded(data, data.u8(), is_64_bit);
  }
  return DW_EH_PE_absptr;
}

AddressRange fde_range(const Dwarf_FDE& fde, uint8_t encoding, const Section& section, bool is_64_bit) {
  ByteReader fields({fde.start, fde.end}, ".eh_frame");
  uint64_t begin = read_encoded(fields, encoding, is_64_bit);
  if ((encoding & 0x70) == DW_EH_PE_pcrel)
    begin += section.addresses.begin + static_cast<uint64_t>(fde.start - section.bytes.data());
  return {begin, checked_add(begin, read_encoded(fields, encoding, is_64_bit))};
}

} // namespace

std::vector<AddressRange> read_eh_frame_ranges(const ElfFile& file, Elf* elf) {
  const Section* section = file.section(".eh_frame");
  if (section == nullptr || section->bytes.empty()) return {};
  Elf_Data data{};
  data.d_buf = const_cast<uint8_t*>(section->bytes.data());
  data.d_size = section->bytes.size();
  const auto* identity = reinterpret_cast<const unsigned char*>(elf_getident(elf, nullptr));

  std::vector<AddressRange> ranges;
  std::unordered_map<Dwarf_Off, uint8_t> encodings;
  Dwarf_CFI_Entry entry;
  try {
    for (Dwarf_Off at = 0, next = 0; dwarf_next_cfi(identity, &data, true, at, &next, &entry) == 0;
         at = next) {
      if (dwarf_cfi_cie_p(&entry))
        encodings[at] = address_encoding(entry.cie, file.is_64_bit());
      else if (const auto cie = encodings.find(entry.fde.CIE_pointer); cie != encodings.end())
        ranges.push_back(fde_range(entry.fde, cie->second, *section, file.is_64_bit()));
    }
  } catch (const Error&) { // NOLINT(bugprone-empty-catch): the entries before the damage are still right
  }
  std::erase_if(ranges, [](AddressRange range) { return range.size() == 0; });
  std::ranges::sort(ranges, {}, &AddressRange::begin);
  return ranges;
}

bool FrameRules::has_frame_at(Elf* elf, Machine machine, uint64_t address) {
  const std::lock_guard lock(mutex_);
  if (!rules_) rules_.emplace(dwarf_getcfi_elf(elf), dwarf_cfi_end);
  Dwarf_Frame* found = nullptr;
  if (dwarf_cfi_addrframe(rules_->get(), address, &found) != 0) return false;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> frame(found, std::free);

  bool is_signal_frame = false;
  const int return_column = dwarf_frame_info(found, nullptr, nullptr, &is_signal_frame);
  Dwarf_Op* rule = nullptr;
  size_t length = 0;
  if (is_signal_frame || dwarf_frame_cfa(found, &rule, &length) != 0 || length != 1) return true;
  const MachineDescription description = describe(machine);
  if (rule->atom != DW_OP_bregx || rule->number != description.stack_pointer ||
      rule->number2 != description.pushed_by_call)
    return true;
  // The outermost function of a thread or a fiber has no return address.
  Dwarf_Op storage[3];
  return description.pushed_by_call != 0 &&
         (dwarf_frame_register(found, return_column, storage, &rule, &length) != 0 || length == 0);
}

std::vector<AddressRange> read_exidx_ranges(const ElfFile& file, AddressRange table) {
  constexpr size_t entry_size = 8;
  std::vector<AddressRange> ranges;
  for (ByteReader entries(file.bytes_at(table.begin, table.size())); entries.remaining() >= entry_size;) {
    const uint64_t here = table.begin + entries.offset();
    const int32_t distance = static_cast<int32_t>(entries.u32() << 1) >> 1; // 31 bits, signed
    entries.skip(4);
    const uint64_t begin = (here + static_cast<uint64_t>(int64_t{distance})) & 0xfffffffe;
    if (!ranges.empty() && begin <= ranges.back().begin) continue;
    if (!ranges.empty()) ranges.back().end = begin;
    ranges.push_back({begin, begin + file.bytes_at(begin).size()});
  }
  return ranges;
}

} // namespace tracer::binary
