#include "recorder/inject/runtime_file.h"

#include "abi/version.h"
#include "recorder/inject/process_memory.h"
#include "utils/error.h"

#include <sys/mman.h>

namespace tracer::recorder {
namespace {

template <typename Header, typename Entry>
std::vector<LoadSegment> load_segments_in(std::string_view start) {
  if (start.size() < sizeof(Header)) return {};
  const auto header = ByteReader(as_bytes(start)).read<Header>();
  ByteReader table(
      as_bytes(start.substr(static_cast<size_t>(std::min<uint64_t>(header.e_phoff, start.size())))));
  std::vector<LoadSegment> segments;
  for (uint32_t i = 0; i < header.e_phnum && table.remaining() >= sizeof(Entry); i++)
    if (const auto entry = table.read<Entry>(); entry.p_type == PT_LOAD)
      segments.push_back(
          {entry.p_vaddr, entry.p_memsz, entry.p_offset, entry.p_filesz,
           PROT_READ | (entry.p_flags & PF_W ? PROT_WRITE : 0) | (entry.p_flags & PF_X ? PROT_EXEC : 0)});
  return segments;
}

} // namespace

std::vector<LoadSegment> read_load_segments(std::string_view start) {
  if (!start.starts_with(ELFMAG)) return {};
  return word_at(start, EI_CLASS, 1) == ELFCLASS64 ? load_segments_in<Elf64_Ehdr, Elf64_Phdr>(start)
                                                   : load_segments_in<Elf32_Ehdr, Elf32_Phdr>(start);
}

RuntimeFile::RuntimeFile(const std::string& path)
    : bytes_(read_file(path)), segments_(read_load_segments(bytes_)) {
  if (segments_.empty() || bytes_.find(TRACER_ABI_SYMBOL) == std::string::npos)
    fail("{} is from another version of tracer. Build or install tracer again", path);
  for (const binary::Machine machine : binary::all_machines)
    if (word_at(bytes_, offsetof(Elf32_Ehdr, e_machine), 2) == binary::describe(machine).elf_machine)
      machine_ = machine;
  entry_ = word_at(bytes_, offsetof(Elf32_Ehdr, e_entry), binary::word_size_of(machine_));
  // The code is in the first segment, where addresses are offsets into the file.
  ByteReader code(as_bytes(bytes_), path);
  code.skip(entry_ - sizeof header_);
  header_ = code.read<abi::EntryHeader>();
}

std::string_view RuntimeFile::contents(const LoadSegment& segment) const {
  return std::string_view(bytes_).substr(static_cast<size_t>(segment.file_offset),
                                         static_cast<size_t>(segment.file_size));
}

std::string_view RuntimeFile::bootstrap() const {
  return std::string_view(bytes_).substr(static_cast<size_t>(entry_ + header_.bootstrap),
                                         header_.bootstrap_data - header_.bootstrap);
}

} // namespace tracer::recorder
