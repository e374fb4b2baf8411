// Reads the dynamic section of a module in this process.
#pragma once

#include "libmcount/text.h"

#include <link.h>

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

using Dynamic = ElfW(Dyn);
using Segment = ElfW(Phdr);
using Symbol = ElfW(Sym);

class LoadedModule {
public:
  LoadedModule(uintptr_t bias, const Dynamic* dynamic) : bias_(bias), dynamic_(dynamic) {}

  void* find(const char* name) const {
    const Symbol* symbol = find_symbol(name);
    return symbol ? reinterpret_cast<void*>(bias_ + symbol->st_value) : nullptr;
  }

  const Symbol* find_symbol(const char* name) const {
    if (const auto* hashes = table<uint32_t>(DT_GNU_HASH)) return find_by_gnu_hash(hashes, name);
    if (const auto* hashes = table<uint32_t>(DT_HASH))
      for (uint32_t index = 0; index < hashes[1]; index++)
        if (const Symbol* symbol = symbol_if_named(index, name)) return symbol;
    return nullptr;
  }

  const Symbol* find_import(const char* name) const {
    // The GNU table hashes only definitions, which come last. Its second word counts the rest.
    const auto* hashes = table<uint32_t>(DT_GNU_HASH);
    if (!hashes) hashes = table<uint32_t>(DT_HASH);
    const Symbol* symbols = table<Symbol>(DT_SYMTAB);
    for (uint32_t index = 1; hashes && index < hashes[1]; index++)
      if (symbols[index].st_shndx == SHN_UNDEF &&
          is_same_text(table<char>(DT_STRTAB) + symbols[index].st_name, name))
        return &symbols[index];
    return nullptr;
  }

  template <typename Entry>
  const Entry* table(long tag) const {
    for (const Dynamic* entry = dynamic_; entry && entry->d_tag != DT_NULL; entry++) {
      // glibc relocates some of these in place. musl and the kernel don't.
      const uintptr_t value = entry->d_un.d_ptr;
      if (entry->d_tag == tag) return reinterpret_cast<const Entry*>(value < bias_ ? value + bias_ : value);
    }
    return nullptr;
  }

private:
  const Symbol* find_by_gnu_hash(const uint32_t* header, const char* name) const {
    const uint32_t bucket_count = header[0];
    const uint32_t first_symbol = header[1];
    const uint32_t* buckets = header + 4 + header[2] * (sizeof(uintptr_t) / 4);
    const uint32_t* chains = buckets + bucket_count;
    if (bucket_count == 0) return nullptr;
    uint32_t hash = 5381;
    for (const char* letter = name; *letter; letter++) hash = hash * 33 + *letter;
    for (uint32_t index = buckets[remainder(hash, bucket_count)]; index >= first_symbol && index; index++) {
      if (const Symbol* symbol = symbol_if_named(index, name)) return symbol;
      if (chains[index - first_symbol] & 1) break;
    }
    return nullptr;
  }

  /// ARMv6 can't divide, and libgcc's routine may be built for a later core.
  static uint32_t remainder(uint32_t value, uint32_t divisor) {
    for (int shift = __builtin_clz(divisor); shift >= 0; shift--)
      if (value >= divisor << shift) value -= divisor << shift;
    return value;
  }

  const Symbol* symbol_if_named(uint32_t index, const char* name) const {
    constexpr uint16_t old_version = 0x8000;
    const Symbol& symbol = table<Symbol>(DT_SYMTAB)[index];
    const auto* versions = table<uint16_t>(DT_VERSYM);
    if (symbol.st_shndx == SHN_UNDEF || (versions && versions[index] & old_version)) return nullptr;
    for (const char* letter = table<char>(DT_STRTAB) + symbol.st_name; *letter == *name; letter++, name++)
      if (!*name) return &symbol;
    return nullptr;
  }

  uintptr_t bias_;
  const Dynamic* dynamic_;
};

inline const Segment* segment_of_type(const Segment* segments, size_t count, uint32_t type) {
  for (size_t i = 0; i < count; i++)
    if (segments[i].p_type == type) return &segments[i];
  return nullptr;
}

/// For a module whose ELF header is mapped at `start`, if that isn't zero.
inline void* find_in_image(uintptr_t start, const char* name) {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(start);
  if (!header) return nullptr;
  const auto* segments = reinterpret_cast<const Segment*>(address_of(header) + header->e_phoff);
  const Segment* code = segment_of_type(segments, header->e_phnum, PT_LOAD);
  const Segment* dynamic = segment_of_type(segments, header->e_phnum, PT_DYNAMIC);
  if (!code || !dynamic) return nullptr;
  const uintptr_t bias = address_of(header) - code->p_vaddr;
  return LoadedModule(bias, reinterpret_cast<const Dynamic*>(bias + dynamic->p_vaddr)).find(name);
}

} // namespace tracer::runtime

#pragma GCC visibility pop
