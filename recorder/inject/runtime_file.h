// The file of the runtime that is injected. It is our own, and is read without libelf, which boards lack.
#pragma once

#include "abi/injection.h"
#include "binary/elf_file.h"

namespace tracer::recorder {

struct LoadSegment {
  uint64_t address;
  uint64_t memory_size;
  uint64_t file_offset;
  uint64_t file_size;
  int protection;
};

/// `start` has at least the ELF file's headers. Empty if it is something else.
std::vector<LoadSegment> read_load_segments(std::string_view start);

/// Addresses count from where it is loaded.
class RuntimeFile {
public:
  explicit RuntimeFile(const std::string& path);

  binary::Machine machine() const { return machine_; }
  std::span<const LoadSegment> segments() const { return segments_; }
  uint64_t size() const { return segments_.back().address + segments_.back().memory_size; }
  std::string_view contents(const LoadSegment& segment) const;
  /// Its first bytes, which include its build id.
  std::string_view signature() const { return std::string_view(bytes_).substr(0, 1024); }

  uint64_t entry() const { return entry_; }
  uint64_t injection() const { return entry_ + header_.injection; }
  uint64_t write_finisher() const { return entry_ + header_.write_finisher; }
  binary::AddressRange stubs() const {
    return {entry_ + header_.stubs, entry_ + header_.stubs + header_.pool_size};
  }

  /// See arch/ISA/runtime/injection.S. Its data comes right behind.
  std::string_view bootstrap() const;
  uint32_t plain_call_in_bootstrap() const { return header_.plain_call - header_.bootstrap; }

private:
  std::string bytes_;
  binary::Machine machine_ = binary::Machine::other;
  std::vector<LoadSegment> segments_;
  uint64_t entry_ = 0;
  abi::EntryHeader header_{};
};

} // namespace tracer::recorder
