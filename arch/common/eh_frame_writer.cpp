// A moved instruction is described as if its function had called it from where it used to be. The unwinder
// goes on with the function's own tables, which know its frame and its handlers.
#include "arch/common/eh_frame_writer.h"

#include <dwarf.h>

namespace tracer::arch {
namespace {

constexpr uint8_t relative = DW_EH_PE_pcrel | DW_EH_PE_sdata4;

/// Offsets count bytes down from the frame's address, and are LEB128 numbers.
void put_rules(Assembler& out, const FrameNote& note, const FrameLayout& layout) {
  const bool has_link = layout.link_register != no_register;
  // Unwinders tell frames apart by their addresses. No real frame has an odd one.
  const uint64_t above_stack = note.original ? 1 : has_link ? 0 : 8;
  const uint64_t frame_size = note.pushed + above_stack;
  frame_size < 0x80 ? out.put8({DW_CFA_def_cfa_offset, frame_size})
                    : out.put8({DW_CFA_def_cfa_offset, frame_size | 0x80, frame_size >> 7});
  out.put8({DW_CFA_val_offset, layout.stack_pointer, note.original ? above_stack : 0});
  if (has_link && note.pushed > 0) out.put8({DW_CFA_offset_extended, layout.link_register, 8 + above_stack});
  if (has_link && note.pushed == 0) out.put8({DW_CFA_same_value, layout.link_register});

  if (note.original) {
    out.put8({DW_CFA_val_expression, layout.return_column, 9, DW_OP_const8u});
    out.put64(*note.original + 1); // The unwinder looks up the byte before a return address.
  } else if (has_link && note.pushed == 0) {
    out.put8({DW_CFA_register, layout.return_column, layout.link_register});
  } else {
    out.put8({DW_CFA_offset_extended, layout.return_column, 8});
  }
}

void end_entry(Assembler& out, uint64_t start) {
  out.align(8, DW_CFA_nop);
  out.fill_in(start, static_cast<uint32_t>(out.here() - start - 4));
}

} // namespace

binary::AddressRange write_eh_frame(Assembler& area, const FrameLayout& layout) {
  const uint64_t code_end = area.here();
  const uint64_t code = area.notes().empty() ? code_end : area.notes().front().address;
  area.align(8);
  const uint64_t common = area.here();
  area.put32({0, 0});
  constexpr uint8_t minus_one = 0x7f;
  area.put8({1, 'z', 'R', 0, 1, minus_one, layout.return_column, 1, relative, DW_CFA_def_cfa,
             layout.stack_pointer, 0});
  end_entry(area, common);

  const uint64_t entry = area.here();
  area.put32({0, entry + 4 - common, code - (entry + 8), code_end - code});
  area.put8({0});
  uint64_t described = code;
  for (const FrameNote& note : area.notes()) {
    // No stretch of a thunk is too long for one byte.
    area.put8({DW_CFA_advance_loc1, note.address - described});
    described = note.address;
    put_rules(area, note, layout);
  }
  end_entry(area, entry);
  area.put32({0});

  const uint64_t header = area.here();
  area.put8({1, relative, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4});
  area.put32({common - (header + 4), 1, code - header, entry - header});
  return {header, area.here()};
}

} // namespace tracer::arch
