#include "binary/elf_file.h"

#include "binary/address_index.h"
#include "binary/elf_tables.h"
#include "binary/hooks.h"
#include "binary/symbol_list.h"
#include "utils/checked.h"
#include "utils/file.h"

#include <atomic>
#include <mutex>

namespace tracer::binary {
namespace {

/// Linked files have a few dozen of each, and lookups go through them one by one.
constexpr size_t max_segments = 256;
constexpr size_t max_sections = 4096;

/// A table that is read when it is first needed.
template <typename T>
class Lazy {
public:
  template <typename Read>
  std::span<const T> get(Read read) {
    if (!is_read_.load(std::memory_order_acquire)) { // call_once alone costs as much as a lookup.
      std::call_once(once_, [&] { items_ = read(); });
      is_read_.store(true, std::memory_order_release);
    }
    return items_;
  }

private:
  std::once_flag once_;
  std::atomic<bool> is_read_ = false;
  std::vector<T> items_;
};

Machine machine_of(const GElf_Ehdr& header) {
  const uint32_t word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
  for (const Machine machine : all_machines)
    if (header.e_machine == describe(machine).elf_machine && word_size == word_size_of(machine))
      return machine;
  return Machine::other;
}

std::string find_build_id(Elf_Data* notes) {
  GElf_Nhdr note;
  size_t name = 0;
  size_t value = 0;
  for (size_t at = 0; (at = gelf_getnote(notes, at, &note, &name, &value)) != 0;) {
    const Bytes bytes(static_cast<const uint8_t*>(notes->d_buf), notes->d_size);
    if (note.n_type != NT_GNU_BUILD_ID || string_at(bytes, name) != "GNU") continue;
    std::string text;
    for (const uint8_t byte : bytes.subspan(value, std::min(note.n_descsz, 64U)))
      text += fmt::format("{:02x}", byte);
    return text;
  }
  return {};
}

} // namespace

struct ElfFile::Contents {
  std::string path;
  MappedFile mapping;
  Bytes image;
  std::unique_ptr<Elf, int (*)(Elf*)> elf{nullptr, elf_end};
  GElf_Ehdr header{};
  std::string_view interpreter;
  std::string build_id;
  std::vector<Segment> segments;
  std::vector<Section> sections;
  std::optional<uint64_t> dynamic_address;
  DynamicTables dynamic;
  AddressRange exidx;
  Elf_Data* symbols = nullptr;
  Bytes symbol_names;
  std::vector<ElfFile> symbol_files;
  std::optional<SymbolList> symbol_list;
  std::string embedded_image;
  Lazy<ElfFile> embedded_file;

  FrameRules frame_rules;
  Lazy<Import> imports;
  Lazy<AddressRange> unwind_ranges;
  /// What more symbols would change.
  struct FromSymbols {
    Lazy<Function> functions;
    AddressIndex function_index; ///< Made with `functions`.
    Lazy<Function> by_name;
    Lazy<Import> linked_hooks; ///< Each `slot` is the function's address.
  };
  std::unique_ptr<FromSymbols> from_symbols = std::make_unique<FromSymbols>();

  Bytes slice(uint64_t offset, uint64_t size) const {
    if (offset > image.size()) return {};
    return image.subspan(static_cast<size_t>(offset),
                         static_cast<size_t>(std::min(size, image.size() - offset)));
  }

  void load(const ElfFile& file) {
    read_header();
    read_segments();
    read_sections();
    if (dynamic_address) dynamic = read_dynamic_tables(file, elf.get(), *dynamic_address);
  }

  /// None, or the one in .gnu_debugdata.
  std::span<const ElfFile> embedded_symbol_files(const Section* section) {
    return embedded_file.get([&] {
      std::vector<ElfFile> files;
      if (section == nullptr || symbols != nullptr) return files;
      embedded_image = expand_xz(section->bytes);
      try {
        files.emplace_back(as_bytes(embedded_image), path);
      } catch (const Error&) { // The program runs without it.
      }
      return files;
    });
  }

  void read_header() {
    [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
    if (!as_text(image).starts_with(ELFMAG)) fail("{} is not an ELF file", path);
    if (image.size() > EI_DATA && image[EI_DATA] == ELFDATA2MSB)
      fail("{} is big-endian, which is not supported", path);
    elf.reset(elf_memory(const_cast<char*>(as_text(image).data()), image.size()));
    if (gelf_getehdr(elf.get(), &header) == nullptr)
      fail("{} is damaged: its ELF header can't be read", path);
  }

  void read_segments() {
    if (header.e_phnum > max_segments) fail("{} is damaged: it has over {} segments", path, max_segments);
    for (int i = 0; i < header.e_phnum; i++) {
      GElf_Phdr segment;
      if (gelf_getphdr(elf.get(), i, &segment) == nullptr)
        fail("{} is damaged: its segments can't be read", path);
      add_segment(segment);
    }
  }

  void add_segment(const GElf_Phdr& segment) {
    const Bytes bytes = slice(segment.p_offset, segment.p_filesz);
    if (segment.p_type == PT_INTERP) interpreter = string_at(bytes, 0);
    if (segment.p_type == PT_DYNAMIC) dynamic_address = segment.p_vaddr;
    if (segment.p_type == PT_ARM_EXIDX)
      exidx = {segment.p_vaddr, saturating_add(segment.p_vaddr, bytes.size())};
    if (segment.p_type == PT_NOTE) add_notes(bytes, segment.p_align);
    if (segment.p_type != PT_LOAD) return;
    // With this much room to spare, no sum of an address and a size in the file can overflow.
    if (!fits_within(segment.p_vaddr, std::max(segment.p_memsz, segment.p_filesz), INT64_MAX))
      fail("{} is damaged: a segment lies outside the address space", path);
    segments.push_back({segment.p_vaddr, segment.p_memsz, segment.p_offset, bytes.size(),
                        (segment.p_flags & PF_X) != 0, segment.p_align});
  }

  void add_notes(Bytes bytes, uint64_t alignment) {
    constexpr size_t max_size = 65536;
    if (!build_id.empty() || bytes.empty()) return;
    build_id = find_build_id(elf_getdata_rawchunk(elf.get(), bytes.data() - image.data(),
                                                  std::min(bytes.size(), max_size),
                                                  alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
  }

  Bytes section_bytes(size_t index) const {
    GElf_Shdr section;
    if (gelf_getshdr(elf_getscn(elf.get(), index), &section) == nullptr || section.sh_type == SHT_NOBITS)
      return {};
    return slice(section.sh_offset, section.sh_size);
  }

  /// A program runs without its section headers, so damage here is no error.
  void read_sections() {
    const Bytes names = section_bytes(header.e_shstrndx);
    GElf_Shdr section;
    for (size_t i = 1; i < max_sections && gelf_getshdr(elf_getscn(elf.get(), i), &section) != nullptr; i++) {
      sections.push_back({string_at(names, section.sh_name),
                          {section.sh_addr, saturating_add(section.sh_addr, section.sh_size)},
                          (section.sh_flags & SHF_EXECINSTR) != 0,
                          section_bytes(i)});
      if (section.sh_type == SHT_NOTE) add_notes(sections.back().bytes, section.sh_addralign);
      if (section.sh_type == SHT_SYMTAB && symbols == nullptr) {
        symbols = elf_getdata(elf_getscn(elf.get(), i), nullptr);
        symbol_names = section_bytes(section.sh_link);
      }
    }
  }
};

ElfFile::ElfFile(const std::string& path) : contents_(std::make_unique<Contents>()) {
  contents_->path = path;
  contents_->mapping = MappedFile(path);
  contents_->image = contents_->mapping.bytes();
  contents_->load(*this);
}

ElfFile::ElfFile(Bytes image, std::string name) : contents_(std::make_unique<Contents>()) {
  contents_->path = std::move(name);
  contents_->image = image;
  contents_->load(*this);
}

ElfFile::ElfFile(ElfFile&&) noexcept = default;
ElfFile& ElfFile::operator=(ElfFile&&) noexcept = default;
ElfFile::~ElfFile() = default;

std::optional<ElfFile> ElfFile::try_open(const std::string& path) {
  if (!is_regular_file(path)) return std::nullopt;
  try {
    return ElfFile(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

const std::string& ElfFile::path() const { return contents_->path; }
Bytes ElfFile::image() const { return contents_->image; }
Machine ElfFile::machine() const { return machine_of(contents_->header); }
bool ElfFile::is_64_bit() const { return contents_->header.e_ident[EI_CLASS] == ELFCLASS64; }
uint64_t ElfFile::entry_point() const { return contents_->header.e_entry; }
std::string_view ElfFile::interpreter() const { return contents_->interpreter; }
const std::string& ElfFile::build_id() const { return contents_->build_id; }
const DynamicInfo& ElfFile::dynamic() const { return contents_->dynamic.info; }
std::span<const Segment> ElfFile::segments() const { return contents_->segments; }
std::span<const Section> ElfFile::sections() const { return contents_->sections; }

FileType ElfFile::type() const {
  if (contents_->header.e_type == ET_EXEC) return FileType::fixed_address;
  return contents_->header.e_type == ET_DYN ? FileType::position_independent : FileType::other;
}

bool ElfFile::is_soft_float() const {
  return machine() == Machine::arm && (contents_->header.e_flags & EF_ARM_ABI_FLOAT_SOFT) != 0;
}

bool ElfFile::is_static() const {
  return interpreter().empty() && (type() == FileType::fixed_address || contents_->dynamic.is_executable_pie);
}

AddressRange ElfFile::extent() const {
  if (segments().empty()) return {};
  AddressRange extent{UINT64_MAX, 0};
  for (const Segment& segment : segments())
    extent = {std::min(extent.begin, segment.address),
              std::max(extent.end, segment.address + segment.memory_size)};
  return extent;
}

std::optional<uint64_t> ElfFile::load_bias(uint64_t mapping_start, uint64_t file_offset) const {
  // A mapping starts on a page boundary, which can be before its segment. Pages have up to 64 KB.
  constexpr uint64_t max_page_size = 65536;
  for (const Segment& segment : segments()) {
    const bool is_mapped = segment.file_offset < saturating_add(file_offset, max_page_size) &&
                           file_offset < segment.file_offset + segment.file_size;
    if (segment.executable && is_mapped)
      return mapping_start - file_offset + segment.file_offset - segment.address;
  }
  return std::nullopt;
}

Bytes ElfFile::bytes_at(uint64_t address, uint64_t limit) const {
  for (const Segment& segment : contents_->segments) {
    const uint64_t offset = address - segment.address;
    if (offset < segment.file_size)
      return contents_->slice(segment.file_offset + offset, std::min(limit, segment.file_size - offset));
  }
  return {};
}

const Section* ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections(), name, &Section::name);
  return found == sections().end() ? nullptr : &*found;
}

std::span<const Import> ElfFile::imports() const {
  return contents_->imports.get([&] { return read_imports(contents_->dynamic, machine()); });
}

const Import* ElfFile::import_at(uint64_t slot) const {
  const Import* import = last_at_or_before(imports(), slot, &Import::slot);
  return import != nullptr && import->slot == slot ? import : nullptr;
}

std::span<const Import> ElfFile::linked_hooks() const {
  return contents_->from_symbols->linked_hooks.get([&] {
    std::vector<Import> hooks;
    for (const std::string_view name : hook_names)
      if (const auto hook = is_static() ? linked_function(name) : std::nullopt)
        hooks.push_back({name, hook->address});
    return hooks;
  });
}

const Import* ElfFile::linked_hook_at(uint64_t address) const {
  if (!is_static()) return nullptr;
  const auto hook = std::ranges::find(linked_hooks(), address, &Import::slot);
  return hook == linked_hooks().end() ? nullptr : &*hook;
}

bool ElfFile::is_instrumented() const {
  return !linked_hooks().empty() || std::ranges::any_of(imports(), [](const Import& import) {
    return hook_named(import.name).has_value();
  });
}

std::optional<Function> ElfFile::linked_function(std::string_view name) const {
  if (!is_static()) return exported_function(name);
  const std::span<const Function> by_name = contents_->from_symbols->by_name.get([&] {
    std::vector<FunctionSymbol> symbols = read_all_function_symbols();
    // A static function may have the name of one of the C library's.
    std::ranges::sort(symbols, {}, [](const FunctionSymbol& symbol) {
      return std::pair(symbol.function.name, symbol.binding == STB_LOCAL);
    });
    std::vector<Function> all(symbols.size());
    std::ranges::transform(symbols, all.begin(), &FunctionSymbol::function);
    return all;
  });
  const auto found = std::ranges::lower_bound(by_name, name, {}, &Function::name);
  return found != by_name.end() && found->name == name ? function_at(found->address) : std::nullopt;
}

std::optional<Function> ElfFile::exported_function(std::string_view name) const {
  const auto is_function = [](const GElf_Sym& symbol) {
    return GELF_ST_TYPE(symbol.st_info) == STT_FUNC && GELF_ST_BIND(symbol.st_info) != STB_LOCAL;
  };
  const std::optional<GElf_Sym> symbol = find_definition(contents_->dynamic, name, is_function);
  if (!symbol) return std::nullopt;
  return function_of(*symbol, string_at(contents_->dynamic.strings, symbol->st_name), machine());
}

bool ElfFile::exports_symbol(std::string_view name) const {
  return find_definition(contents_->dynamic, name, [](const GElf_Sym&) { return true; }).has_value();
}

void ElfFile::add_symbols_from(ElfFile symbols) {
  if (symbols.machine() != machine() || symbols.build_id() != build_id())
    fail("{} is from another build than {}: their build ids are '{}' and '{}'", symbols.path(), path(),
         symbols.build_id(), build_id());
  contents_->symbol_files.push_back(std::move(symbols));
  contents_->from_symbols = std::make_unique<Contents::FromSymbols>();
}

void ElfFile::add_symbols_from(SymbolList symbols) {
  contents_->symbol_list = std::move(symbols);
  contents_->from_symbols = std::make_unique<Contents::FromSymbols>();
}

bool ElfFile::has_symbol_table() const {
  return contents_->symbols != nullptr || contents_->symbol_list || section(".gnu_debugdata") != nullptr ||
         std::ranges::any_of(contents_->symbol_files, &ElfFile::has_symbol_table);
}

std::vector<FunctionSymbol> ElfFile::read_all_function_symbols() const {
  std::vector<FunctionSymbol> symbols;
  const auto read_table = [&](const ElfFile& file) {
    read_function_symbols(file.contents_->symbols, file.contents_->symbol_names, machine(), symbols);
  };
  const auto read_tables = [&](const ElfFile& file) {
    read_table(file);
    std::ranges::for_each(file.contents_->embedded_symbol_files(file.section(".gnu_debugdata")), read_table);
  };
  read_tables(*this);
  read_function_symbols(contents_->dynamic.symbols, contents_->dynamic.strings, machine(), symbols);
  std::ranges::for_each(contents_->symbol_files, read_tables);
  if (!contents_->symbol_list) return symbols;
  for (Function function : contents_->symbol_list->own_functions(extent().begin, machine())) {
    // An older list has no sizes, and a function may be missing from the room up to the next.
    if (const auto range = unwind_range_at(function.address); range && range->begin == function.address)
      function.size = std::min(function.size, range->size());
    symbols.push_back({function});
  }
  return symbols;
}

std::span<const Function> ElfFile::functions() const {
  return contents_->from_symbols->functions.get([&] {
    std::vector<Function> functions = arrange_functions(read_all_function_symbols(), *this);
    contents_->from_symbols->function_index = AddressIndex(functions, &Function::address);
    return functions;
  });
}

std::span<const AddressRange> ElfFile::unwind_ranges() const {
  return contents_->unwind_ranges.get([&] {
    return describe(machine()).uses_exidx ? read_exidx_ranges(*this, contents_->exidx)
                                          : read_eh_frame_ranges(*this, contents_->elf.get());
  });
}

std::optional<AddressRange> ElfFile::unwind_range_at(uint64_t address) const {
  const AddressRange* range = last_at_or_before(unwind_ranges(), address, &AddressRange::begin);
  if (range == nullptr || !range->contains(address)) return std::nullopt;
  return *range;
}

bool ElfFile::has_frame_at(uint64_t address) const {
  return !describe(machine()).uses_exidx &&
         contents_->frame_rules.has_frame_at(contents_->elf.get(), machine(), address);
}

std::optional<Function> ElfFile::function_at(uint64_t address) const {
  const std::span<const Function> all = functions();
  const Function* named =
      contents_->from_symbols->function_index.last_at_or_before(all, address, &Function::address);
  if (named != nullptr && named->range().contains(address)) return *named;
  const auto range = describe(machine()).uses_exidx ? std::nullopt : unwind_range_at(address);
  if (!range) return std::nullopt;
  return Function{.address = range->begin, .size = range->size(), .name = {}};
}

} // namespace tracer::binary
