#include "binary/sdt_probes.h"

#include "utils/error.h"
#include "utils/text.h"

namespace tracer::binary {

std::vector<SdtProbe> read_sdt_probes(const ElfFile& file) {
  constexpr uint32_t probe_note = 3;
  const Section* notes = file.section(".note.stapsdt");
  const Section* base = file.section(".stapsdt.base");
  std::vector<SdtProbe> probes;
  ByteReader reader(notes ? notes->bytes : Bytes());
  const auto padded = [&](uint32_t size) {
    const Bytes bytes = reader.bytes(size);
    reader.skip(std::min<size_t>(-size % 4, reader.remaining()));
    return bytes;
  };
  try {
    while (!reader.at_end()) {
      const auto [owner_size, size, type] = reader.read<std::array<uint32_t, 3>>();
      const std::string_view owner = as_text(padded(owner_size));
      ByteReader note(padded(size));
      if (type != probe_note || !owner.starts_with("stapsdt")) continue;
      const auto word = [&] { return file.is_64_bit() ? note.u64() : note.u32(); };
      const uint64_t address = word();
      const uint64_t base_when_linked = word();
      const uint64_t semaphore = word();
      const std::vector<std::string_view> texts = tracer::split(as_text(note.rest()), '\0');
      // The linker leaves zero for a probe in code that it has discarded.
      if (address == 0 || texts.size() < 3) continue;
      // prelink moves a file without a look at these notes.
      const uint64_t shift = base && base_when_linked ? base->addresses.begin - base_when_linked : 0;
      probes.push_back({fmt::format("{}:{}", texts[0], texts[1]), address + shift,
                        semaphore ? semaphore + shift : 0, texts[2]});
    }
  } catch (const Error&) { // The rest is damaged.
  }
  return probes;
}

} // namespace tracer::binary
