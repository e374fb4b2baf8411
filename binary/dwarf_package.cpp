#include "binary/dwarf_package.h"

#include "binary/elf_tables.h"
#include "utils/error.h"

#include <sys/mman.h>

namespace tracer::binary {
namespace {

std::string_view column_name(uint32_t kind, bool is_dwarf5) {
  switch (kind) {
  case 1: return ".debug_info.dwo";
  case 3: return ".debug_abbrev.dwo";
  case 4: return ".debug_line.dwo";
  case 5: return is_dwarf5 ? ".debug_loclists.dwo" : ".debug_loc.dwo";
  case 6: return ".debug_str_offsets.dwo";
  case 8: return is_dwarf5 ? ".debug_rnglists.dwo" : "";
  default: return "";
  }
}

/// A header, the sections, their names, and their headers.
std::string elf_image_with(const std::map<std::string_view, std::string>& sections) {
  std::string image(sizeof(Elf64_Ehdr), '\0');
  std::string names(1, '\0');
  std::vector<Elf64_Shdr> headers(1);
  const auto add = [&](std::string_view name, uint32_t type, const std::string& bytes) {
    Elf64_Shdr& header = headers.emplace_back();
    header.sh_name = static_cast<uint32_t>(names.size());
    names.append(name).push_back('\0');
    header.sh_type = type;
    header.sh_offset = image.size();
    header.sh_size = bytes.size();
    image.append(bytes).append(-image.size() % alignof(Elf64_Shdr), '\0');
  };
  for (const auto& [name, bytes] : sections) add(name, SHT_PROGBITS, bytes);
  add(".shstrtab", SHT_STRTAB, names);

  Elf64_Ehdr header = {};
  std::memcpy(header.e_ident, ELFMAG, SELFMAG);
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_ident[EI_DATA] = ELFDATA2LSB;
  header.e_version = header.e_ident[EI_VERSION] = EV_CURRENT;
  header.e_type = ET_REL;
  header.e_shoff = image.size();
  header.e_ehsize = sizeof header;
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = static_cast<uint16_t>(headers.size());
  header.e_shstrndx = header.e_shnum - 1;
  std::memcpy(image.data(), &header, sizeof header);
  return image.append(reinterpret_cast<const char*>(headers.data()), headers.size() * sizeof(Elf64_Shdr));
}

} // namespace

DwarfPackage::DwarfPackage(const std::string& path) : sections_(path) {
  try {
    read_index();
  } catch (const Error&) {
    rows_.clear();
  }
}

void DwarfPackage::read_index() {
  constexpr uint32_t max_columns = 8;
  ByteReader index(sections_.bytes(".debug_cu_index"));
  const uint32_t version = index.u32();
  const uint32_t columns = index.u32();
  const uint64_t units = index.u32();
  const uint64_t slots = index.u32();
  if ((version != 2 && version != 5) || columns > max_columns) return;
  is_dwarf5_ = version == 5;
  for (ByteReader ids(index.bytes(8 * slots)); !ids.at_end();) {
    const uint64_t id = ids.u64();
    if (const uint32_t row = index.u32(); row != 0) rows_.emplace(id, row - 1);
  }
  for (uint32_t i = 0; i < columns; i++) columns_.push_back(column_name(index.u32(), is_dwarf5_));
  offsets_ = index.bytes(4 * units * columns);
  sizes_ = index.bytes(4 * units * columns);
}

DwarfPackage::Parts DwarfPackage::parts_of(uint32_t row) {
  ByteReader offsets(offsets_);
  ByteReader sizes(sizes_);
  for (ByteReader* table : {&offsets, &sizes}) table->skip(uint64_t{4} * row * columns_.size());
  Parts parts;
  for (const std::string_view name : columns_) {
    const uint32_t offset = offsets.u32();
    const uint32_t size = sizes.u32();
    if (name.empty() || size == 0) continue;
    ByteReader section(sections_.bytes(name));
    section.skip(offset);
    parts[name] = section.text(size);
  }
  return parts;
}

/// All units share the package's strings, which can be gigabytes. Each gets a table of its own.
void DwarfPackage::add_strings(Parts& parts) {
  constexpr size_t max_size = 1 << 30;
  const Bytes shared = sections_.bytes(".debug_str.dwo");
  const size_t width = ByteReader(as_bytes(parts[".debug_info.dwo"])).u32() == UINT32_MAX ? 8 : 4;
  std::string& offsets = parts[".debug_str_offsets.dwo"];
  std::string& own = parts[".debug_str.dwo"];
  for (size_t at = is_dwarf5_ ? 2 * width : 0; at + width <= offsets.size(); at += width) {
    uint64_t old_offset = 0;
    const uint64_t new_offset = own.size();
    if (new_offset > max_size) fail("a unit has too many strings");
    std::memcpy(&old_offset, &offsets[at], width);
    std::memcpy(&offsets[at], &new_offset, width);
    own.append(string_at(shared, old_offset)).push_back('\0');
  }
}

Fd DwarfPackage::extract(uint64_t id) try {
  const auto row = rows_.extract(id);
  if (!row) return {};
  Parts parts = parts_of(row.mapped());
  add_strings(parts);
  Fd file(memfd_create("unit.dwo", MFD_CLOEXEC));
  write_all(file.get(), elf_image_with(parts), "a split unit");
  return file;
} catch (const Error&) {
  return {};
}

} // namespace tracer::binary
