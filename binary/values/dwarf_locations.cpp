#include "binary/values/dwarf_locations.h"

#include <dwarf.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace tracer::values {
namespace {

using Expression = std::span<Dwarf_Op>;

/// A struct's fields can each start a stretch of their own.
constexpr size_t max_ranges = 32;

std::optional<uint32_t> register_in(const Dwarf_Op& operation) {
  if (operation.atom >= DW_OP_reg0 && operation.atom <= DW_OP_reg31) return operation.atom - DW_OP_reg0;
  return operation.atom == DW_OP_regx ? std::optional<uint32_t>(operation.number) : std::nullopt;
}

std::optional<uint64_t> constant_in(const Dwarf_Op& operation) {
  if (operation.atom >= DW_OP_lit0 && operation.atom <= DW_OP_lit31) return operation.atom - DW_OP_lit0;
  const bool is_constant = operation.atom >= DW_OP_const1u && operation.atom <= DW_OP_consts;
  return is_constant ? std::optional(operation.number) : std::nullopt;
}

/// The operations that keep only the low bytes of a number, as LLVM adds them to a narrow one.
Expression without_narrowing(Expression operations, uint32_t bits) {
  const size_t count = operations.size();
  if (count < 3 || operations[count - 1].atom != DW_OP_and) return operations;
  const auto mask = constant_in(operations[count - 2]);
  const bool keeps_all = mask && bits < 64 && *mask == (uint64_t{1} << bits) - 1;
  return keeps_all ? operations.first(count - 2) : operations;
}

class LocationReader {
public:
  LocationReader(const DwarfEntry& function, const Type& type) : is_boolean_(type.kind == Type::boolean) {
    auto attribute = function.attribute(DW_AT_frame_base);
    Dwarf_Op* base = nullptr;
    size_t count = 0;
    if (!attribute || dwarf_getlocation(&*attribute, &base, &count) != 0 || count == 0) return;
    // LLVM adds an offset in a function that probes its stack.
    const bool has_offset = count == 3 && base->atom == DW_OP_call_frame_cfa && constant_in(base[1]) &&
                            base[2].atom == DW_OP_plus;
    if (count != 1 && !has_offset) return;
    if (has_offset) frame_offset_ = *constant_in(base[1]);
    frame_base_ = base->atom == DW_OP_call_frame_cfa ? Piece::frame_top : register_in(*base);
  }

  std::vector<Piece> pieces(Expression expression, uint32_t size) const {
    std::vector<Piece> all;
    while (!expression.empty()) {
      const auto end = std::ranges::find(expression, DW_OP_piece, &Dwarf_Op::atom);
      const bool is_whole = end == expression.end();
      const auto bytes = static_cast<uint32_t>(std::min<uint64_t>(is_whole ? size : end->number, size));
      std::optional<Piece> next = piece({expression.begin(), end}, bytes);
      if (!next) return {};
      next->size = bytes;
      all.push_back(*next);
      expression = {is_whole ? end : end + 1, expression.end()};
    }
    return all;
  }

private:
  std::optional<Piece> address(const Dwarf_Op& operation) const {
    const auto offset = static_cast<int64_t>(operation.number);
    if (operation.atom >= DW_OP_breg0 && operation.atom <= DW_OP_breg31)
      return Piece{Piece::in_memory, static_cast<uint32_t>(operation.atom - DW_OP_breg0), offset};
    if (operation.atom != DW_OP_fbreg || !frame_base_) return std::nullopt;
    return Piece{.kind = Piece::in_memory,
                 .base = *frame_base_,
                 .offset = static_cast<int64_t>(operation.number + frame_offset_),
                 .is_after_prologue = true};
  }

  std::optional<Piece> computed(Expression operations, uint32_t size) const {
    operations = without_narrowing(operations, is_boolean_ ? 1 : 8 * size);
    if (operations.size() != 1) return std::nullopt;
    if (const auto number = constant_in(operations[0]))
      return Piece{.kind = Piece::constant, .offset = static_cast<int64_t>(*number)};
    const auto sum = address(operations[0]);
    if (!sum || sum->offset != 0 || sum->is_after_prologue) return std::nullopt;
    return Piece{Piece::in_register, sum->base};
  }

  std::optional<Piece> piece(Expression operations, uint32_t size) const {
    if (operations.empty()) return Piece{};
    if (operations.back().atom == DW_OP_stack_value)
      return computed(operations.first(operations.size() - 1), size);
    if (const auto number = register_in(operations[0]); number && operations.size() == 1)
      return Piece{Piece::in_register, *number};
    std::optional<Piece> memory = address(operations[0]);
    if (!memory || operations.size() == 1) return memory;
    if (operations.size() != 2 || operations[1].atom != DW_OP_deref) return std::nullopt;
    memory->kind = Piece::indirect;
    return memory;
  }

  bool is_boolean_;
  std::optional<uint32_t> frame_base_;
  uint64_t frame_offset_ = 0;
};

std::optional<uint64_t> constant_value(const DwarfEntry& parameter) {
  auto attribute = parameter.attribute(DW_AT_const_value);
  Dwarf_Block block;
  if (!attribute || dwarf_formblock(&*attribute, &block) != 0) return parameter.number(DW_AT_const_value);
  uint64_t number = 0;
  std::memcpy(&number, block.data, std::min<size_t>(block.length, sizeof number));
  return number;
}

} // namespace

std::vector<LocationRange> read_locations(const DwarfEntry& parameter, const Type& type,
                                          const DwarfEntry& function, binary::AddressRange code) {
  const uint32_t size = type.size;
  if (const auto number = constant_value(parameter))
    return {{code, {{.kind = Piece::constant, .offset = static_cast<int64_t>(*number), .size = size}}}};
  auto attribute = parameter.attribute(DW_AT_location);
  if (!attribute) return {};

  const LocationReader reader(function, type);
  std::vector<LocationRange> ranges;
  Dwarf_Addr base = 0;
  binary::AddressRange range;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  for (ptrdiff_t at = 0; ranges.size() < max_ranges;) {
    at = dwarf_getlocations(&*attribute, at, &base, &range.begin, &range.end, &operations, &count);
    if (at <= 0) break;
    const bool is_everywhere = range.begin == 0 && range.end == UINT64_MAX;
    if (!is_everywhere && !code.contains(range.begin)) continue;
    ranges.push_back({is_everywhere ? code : range, reader.pieces({operations, count}, size)});
    for (Piece& piece : ranges.back().pieces) piece.is_after_prologue |= is_everywhere;
  }
  std::ranges::stable_sort(ranges, {}, [](const LocationRange& each) { return each.code.begin; });
  return ranges;
}

} // namespace tracer::values
