#include "binary/dwarf_file.h"

#include <dwarf.h>

#include <algorithm>
#include <filesystem>

namespace tracer::binary {
namespace {

/// Room for /proc/self/fd/N.
constexpr size_t descriptor_path_size = 32;

/// PROGRAM.dwp, beside the program or beside PROGRAM.debug.
std::optional<DwarfPackage> find_package(const std::string& path) {
  std::error_code ignored;
  std::filesystem::path real = std::filesystem::canonical(path, ignored);
  std::vector<std::string> names{path + ".dwp", real.string() + ".dwp"};
  if (real.extension() == ".debug") names.push_back(real.replace_extension(".dwp"));
  for (const std::string& name : names)
    if (ElfFile::try_open(name)) return DwarfPackage(name);
  return std::nullopt;
}

} // namespace

DwarfFile::DwarfFile(const std::string& path) : sections_(path), package_(find_package(path)) {
  if (package_) strings_ = sections_.make_writable(".debug_str", descriptor_path_size);
  dwarf_.reset(dwarf_begin_elf(sections_.elf(), DWARF_C_READ, nullptr));
}

std::vector<Dwarf_Die> DwarfFile::units() {
  std::vector<Dwarf_Die> all;
  Dwarf_Die unit;
  for (Dwarf_CU* at = nullptr; dwarf_get_units(dwarf_.get(), at, &at, nullptr, nullptr, &unit, nullptr) == 0;)
    if (unit.addr != nullptr) all.push_back(unit);
  return all;
}

Dwarf_Die DwarfFile::contents_of(const Dwarf_Die& unit) {
  uint8_t type = 0;
  uint64_t id = 0;
  dwarf_cu_info(unit.cu, nullptr, &type, nullptr, nullptr, &id, nullptr, nullptr);
  if (type != DW_UT_skeleton) return unit;
  if (package_) link_from_package(unit, id);
  Dwarf_Die split = {};
  dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
  return split;
}

/// libdw takes a split unit only from the file that its skeleton names. So for a moment, that is the name of
/// a file in memory.
void DwarfFile::link_from_package(Dwarf_Die skeleton, uint64_t id) {
  Dwarf_Attribute attribute;
  const char* name = dwarf_formstring(dwarf_attr(&skeleton, DW_AT_dwo_name, &attribute));
  if (name == nullptr) name = dwarf_formstring(dwarf_attr(&skeleton, DW_AT_GNU_dwo_name, &attribute));
  const size_t offset = reinterpret_cast<uintptr_t>(name) - reinterpret_cast<uintptr_t>(strings_.data());
  if (offset >= strings_.size() || strings_.size() - offset < descriptor_path_size) return;
  const Fd file = package_->extract(id);
  if (!file) return;

  std::string path = "/proc/self/fd/" + std::to_string(file.get()) + '\0';
  std::swap_ranges(path.begin(), path.end(), &strings_[offset]);
  Dwarf_Die split;
  dwarf_cu_info(skeleton.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
  std::swap_ranges(path.begin(), path.end(), &strings_[offset]);
}

} // namespace tracer::binary
