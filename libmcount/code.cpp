#include "libmcount/code.h"

#include "libmcount/session.h"
#include "libmcount/system.h"
#include "libmcount/thunk_areas.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>

namespace tracer::runtime {
namespace {

bool protect(Range code, int protection) {
  const uintptr_t begin = code.begin & -page_size;
  return syscall(SYS_mprotect, begin, code.end - begin, protection) == 0;
}

bool is_writable(uintptr_t page) {
  // An emulator write-protects the code that it has translated, but checks a buffer as the program sees it.
  if (session->is_emulated) return syscall(SYS_read, -1, page, 1) == -EBADF;
  // The kernel adds zero to the first word, atomically.
  uint32_t unwatched = 0;
  return syscall(SYS_futex, &unwatched, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

/// The kernel may take another address than `hint`, which will do if it is within `allowed`.
uintptr_t try_area(uintptr_t hint, uintptr_t size, Range allowed, uint64_t key) {
  const long area = map_memory(hint & -page_size, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS);
  if (failed(area)) return 0;
  if (allowed.contains(area) && allowed.contains(area + size - 1)) {
    remember_area({static_cast<uintptr_t>(area), area + size}, key);
    return area;
  }
  syscall(SYS_munmap, area, size);
  return 0;
}

} // namespace

uintptr_t page_size;

uintptr_t map_area(Range module, const abi::AreaRequest& request) {
  // An earlier area is never unmapped, since a thread may yet come back into it.
  const uint64_t key = request.digest ? request.digest + module.begin : 0;
  if (const uintptr_t earlier = area_with(key)) return earlier;
  constexpr uintptr_t lowest = 0x10000;
  constexpr uintptr_t attempts = 64;
  const uintptr_t size = (request.size + page_size - 1) & -page_size;
  const uintptr_t reach = request.reach < UINTPTR_MAX ? request.reach : UINTPTR_MAX;
  const Range allowed{module.end - lowest > reach && module.end > lowest ? module.end - reach : lowest,
                      reach < UINTPTR_MAX - module.begin ? module.begin + reach : UINTPTR_MAX};
  // From the far ends inwards, and below first: the heap grows into the room just above a program.
  const uintptr_t room_below = module.begin > allowed.begin ? module.begin - allowed.begin : 0;
  const uintptr_t room_above = allowed.end > module.end ? allowed.end - module.end : 0;
  for (uintptr_t i = 0; i < attempts && room_below > size + page_size; i++)
    if (const uintptr_t area =
            try_area(allowed.begin + page_size + (room_below - size) / attempts * i, size, allowed, key))
      return area;
  for (uintptr_t i = 0; i < attempts && room_above > size; i++)
    if (const uintptr_t area =
            try_area(allowed.end - size - (room_above - size) / attempts * i, size, allowed, key))
      return area;
  // A fixed program on 32-bit ARM starts at `lowest`, and its data may fill all that a branch reaches.
  constexpr uintptr_t lowest_on_arm = 0x8000;
  if (allowed.begin != lowest || size > lowest - lowest_on_arm) return 0;
  return try_area(lowest - size, size, {lowest_on_arm, lowest}, key);
}

void unmap_area(Range area) {
  forget_area(area);
  syscall(SYS_munmap, area.begin, area.size());
}

bool OpenPages::open(Range range, int protection) {
  first_page_ = range.begin & -page_size;
  protection_ = protection;
  read_only_pages_ = 0;
  uint64_t bit = 1;
  for (uintptr_t page = first_page_; page < range.end; page += page_size, bit <<= 1)
    if (!is_writable(page)) read_only_pages_ |= bit;
  // Code stays executable meanwhile, since other threads may be running it.
  is_open_ = protect_read_only_pages(protection | PROT_WRITE);
  if (!is_open_) close();
  return is_open_;
}

bool OpenPages::close() {
  is_open_ = false;
  return protect_read_only_pages(protection_);
}

bool OpenPages::protect_read_only_pages(int protection) const {
  uintptr_t page = first_page_;
  for (uint64_t rest = read_only_pages_; rest; rest >>= 1, page += page_size) {
    const uintptr_t begin = page;
    for (; rest & 1; rest >>= 1) page += page_size;
    if (page != begin && !protect({begin, page}, protection)) return false;
  }
  return true;
}

void bind_slot(uintptr_t slot, const abi::Binding& binding) {
  uintptr_t& word = *reinterpret_cast<uintptr_t*>(slot);
  if (load(word) == binding.function || load(word) == binding.unrelocated) return;
  OpenPages pages;
  if (!pages.open({slot, slot + sizeof word}, PROT_READ)) return;
  store(word, static_cast<uintptr_t>(binding.function));
  pages.close();
}

bool write_code(Range code, const uint8_t* replacement, const uint8_t* expected) {
  auto* bytes = reinterpret_cast<uint8_t*>(code.begin);
  if (expected && __builtin_memcmp(bytes, expected, code.size()) != 0) return false;
  // One store where that is possible, so that another thread sees the old code or the new.
  const uintptr_t offset = code.begin % sizeof(uintptr_t);
  if (offset + code.size() <= sizeof(uintptr_t)) {
    uintptr_t& word = *reinterpret_cast<uintptr_t*>(bytes - offset);
    uintptr_t changed = word;
    __builtin_memcpy(reinterpret_cast<uint8_t*>(&changed) + offset, replacement, code.size());
    store(word, changed);
  } else {
    __builtin_memcpy(bytes, replacement, code.size());
  }
  return true;
}

bool open_code(Range code) { return protect(code, PROT_READ | PROT_WRITE | PROT_EXEC); }

bool close_code(Range code) {
  machine::flush_instruction_cache(code.begin, code.end);
  return protect(code, PROT_READ | PROT_EXEC);
}

} // namespace tracer::runtime
