#include "binary/debug_sections.h"

#include <fcntl.h>
#include <zstd.h>

#include <algorithm>

namespace tracer::binary {

DebugSections::DebugSections(const std::string& path) : file_(open_file(path, O_RDONLY | O_NONBLOCK)) {
  elf_version(EV_CURRENT);
  elf_.reset(elf_begin(file_.get(), ELF_C_READ_MMAP, nullptr));
  size_t names = 0;
  if (elf_getshdrstrndx(elf(), &names) != 0) return;
  GElf_Shdr header;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf(), section)) != nullptr;) {
    const char* name = gelf_getshdr(section, &header) ? elf_strptr(elf(), names, header.sh_name) : nullptr;
    if (name == nullptr || !std::string_view(name).starts_with(".debug_")) continue;
    if (sections_.emplace(name, section).second && (header.sh_flags & SHF_COMPRESSED) != 0)
      expand_zstd(section, header);
  }
}

void DebugSections::expand_zstd(Elf_Scn* section, GElf_Shdr header) {
  constexpr uint32_t compressed_with_zstd = 2;
  constexpr uint64_t max_ratio = 1032; // As libelf allows for zlib. DWARF's is about 5.
  GElf_Chdr packing;
  Elf_Data* data = elf_getdata(section, nullptr);
  const size_t header_size = gelf_fsize(elf(), ELF_T_CHDR, 1, EV_CURRENT);
  if (data == nullptr || gelf_getchdr(section, &packing) == nullptr ||
      packing.ch_type != compressed_with_zstd || packing.ch_size / max_ratio > data->d_size ||
      packing.ch_size > PTRDIFF_MAX)
    return;
  const auto size = static_cast<size_t>(packing.ch_size);
  std::unique_ptr<char[]> buffer(new (std::nothrow) char[size]);
  if (!buffer || ZSTD_decompress(buffer.get(), size, static_cast<char*>(data->d_buf) + header_size,
                                 data->d_size - header_size) != size)
    return;
  data->d_buf = buffers_.emplace_back(std::move(buffer)).get();
  data->d_size = size;
  data->d_type = ELF_T_BYTE;
  header.sh_flags &= ~uint64_t{SHF_COMPRESSED};
  gelf_update_shdr(section, &header);
}

Elf_Data* DebugSections::data_of(std::string_view name) {
  const auto found = sections_.find(name);
  GElf_Shdr header;
  if (found == sections_.end() || gelf_getshdr(found->second, &header) == nullptr ||
      ((header.sh_flags & SHF_COMPRESSED) != 0 && elf_compress(found->second, 0, 0) < 0))
    return nullptr;
  Elf_Data* data = elf_getdata(found->second, nullptr);
  return data != nullptr && data->d_buf != nullptr ? data : nullptr;
}

Bytes DebugSections::bytes(std::string_view name) {
  const Elf_Data* data = data_of(name);
  return data == nullptr ? Bytes() : Bytes(static_cast<const uint8_t*>(data->d_buf), data->d_size);
}

std::span<char> DebugSections::make_writable(std::string_view name, size_t spare) {
  Elf_Data* data = data_of(name);
  if (data == nullptr) return {};
  char* copy = buffers_.emplace_back(std::make_unique<char[]>(data->d_size + spare)).get();
  std::copy_n(static_cast<const char*>(data->d_buf), data->d_size, copy);
  data->d_buf = copy;
  return {copy, data->d_size + spare};
}

} // namespace tracer::binary
