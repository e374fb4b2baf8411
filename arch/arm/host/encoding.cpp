#include "arch/arm/host/encoding.h"

#include "arch/arm/host/isa.h"

namespace tracer::arch::arm {

Thunk put_hook_call(Assembler& area, const Placement& placement, uint64_t mode) {
  area.align(4);
  area.put32({placement.hook});
  const uint64_t entry = area.here() | (mode & thumb_bit);
  is_thumb(mode) ? area.put16({0xe92d, 0x5000}) : area.put32({0xe92d5000}); // push {ip, lr}
  area.note_pushed(8);
  // ldr ip, hook; blx ip; pop {ip, lr}
  is_thumb(mode) ? area.put16({0xf85f, 0xc00c, 0x47e0, 0xe8bd, 0x5000})
                 : area.put32({0xe51fc010, 0xe12fff3c, 0xe8bd5000});
  area.note_pushed(0);
  return {entry, area.here() - 4};
}

void put_jump(Assembler& out, uint64_t target) {
  if (!is_thumb(target)) return out.put32({0xea000000 | distance_bits(target, out.here() + 8, 26) >> 2});
  const uint64_t distance = distance_bits(target - thumb_bit, out.here() + 4, 25);
  const uint32_t sign = bits(distance, 24, 24);
  out.put16({0xf000 | sign << 10 | bits(distance, 21, 12),
             0x9000 | (1 ^ sign ^ bits(distance, 23, 23)) << 13 | (1 ^ sign ^ bits(distance, 22, 22)) << 11 |
                 bits(distance, 11, 1)});
}

} // namespace tracer::arch::arm
