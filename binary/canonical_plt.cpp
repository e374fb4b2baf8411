#include "binary/canonical_plt.h"

#include "binary/elf_tables.h"

namespace tracer::binary {
namespace {

template <typename Symbol>
std::string_view find_undefined(Bytes symbols, Bytes strings, uint64_t address) {
  for (ByteReader reader(symbols); reader.remaining() >= sizeof(Symbol);) {
    const auto symbol = reader.read<Symbol>();
    if (symbol.st_shndx == SHN_UNDEF && symbol.st_value == address) return string_at(strings, symbol.st_name);
  }
  return {};
}

} // namespace

std::string_view function_behind_plt_entry(const ElfFile& program, uint64_t address) {
  const Section* symbols = program.section(".dynsym");
  const Section* strings = program.section(".dynstr");
  if (program.type() != FileType::fixed_address || !symbols || !strings) return {};
  return program.is_64_bit() ? find_undefined<Elf64_Sym>(symbols->bytes, strings->bytes, address)
                             : find_undefined<Elf32_Sym>(symbols->bytes, strings->bytes, address);
}

} // namespace tracer::binary
