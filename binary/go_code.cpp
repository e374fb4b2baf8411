#include "binary/go_code.h"

#include "binary/elf_tables.h"

namespace tracer::binary {
namespace {

/// Go's linker puts all of its code between two symbols.
template <typename Symbol>
std::optional<AddressRange> find_go_text(Bytes symbols, Bytes strings) {
  AddressRange text;
  for (ByteReader reader(symbols); reader.remaining() >= sizeof(Symbol);) {
    const auto symbol = reader.read<Symbol>();
    const std::string_view name = string_at(strings, symbol.st_name);
    if (name == "runtime.text") text.begin = symbol.st_value;
    if (name == "runtime.etext") text.end = symbol.st_value;
  }
  return text.begin != 0 && text.begin < text.end ? std::optional(text) : std::nullopt;
}

} // namespace

GoCode::GoCode(const ElfFile& file)
    : file_(file), is_present_(file.section(".go.buildinfo") || file.section(".note.go.buildid")) {
  const Section* symbols = file.section(".symtab");
  const Section* strings = file.section(".strtab");
  if (!is_present_ || !symbols || !strings) return;
  text_ = file.is_64_bit() ? find_go_text<Elf64_Sym>(symbols->bytes, strings->bytes)
                           : find_go_text<Elf32_Sym>(symbols->bytes, strings->bytes);
}

bool GoCode::contains(uint64_t address) const {
  if (!is_present_) return false;
  if (text_) return text_->contains(address);
  // Go's code has no entries in .eh_frame. Those of .ARM.exidx don't say where a function ends.
  return describe(file_.machine()).uses_exidx || !file_.unwind_range_at(address);
}

bool GoCode::is_target_of(const Import& import) const {
  // Go's names start with that of their package and a dot, except for those of its entry points for C.
  return is_present_ && (import.name.find('.') != std::string_view::npos || import.name.starts_with("_cgo") ||
                         import.name == "crosscall2");
}

} // namespace tracer::binary
