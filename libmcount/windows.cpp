#include "libmcount/windows.h"

#include "abi/version.h"

#include <linux/mman.h>
#include <sys/file.h>

namespace tracer::runtime {
namespace {

/// A window on a memfd also covers the header of the next slab, from which `extend` makes the next window.
constexpr uintptr_t overlap = offsetof(abi::Slab, slots);
constexpr uintptr_t session_window_size = abi::first_slab_offset + overlap;
constexpr uintptr_t slab_window_size = sizeof(abi::Slab) + overlap;

abi::Session* session_window;
abi::Slab* slab_windows[abi::max_slabs];

template <typename Contents>
Contents* pointer_from(long result) {
  return failed(result) ? nullptr : reinterpret_cast<Contents*>(result);
}

/// In another IPC namespace, or after the recorder's end, the id may be that of anyone's segment.
template <typename Contents>
Contents* attach(long id, uintptr_t place, uint64_t secret) {
  auto* segment = pointer_from<Contents>(syscall(SYS_shmat, id, place, 0));
  if (!segment && place) segment = pointer_from<Contents>(syscall(SYS_shmat, id, 0, 0));
  if (!segment || segment->secret == secret) return segment;
  syscall(SYS_shmdt, segment);
  return nullptr;
}

/// Closes `file`. The mapping keeps the lock, which tells the recorder that the memory is in use.
template <typename Contents>
Contents* map_file(long file, uint64_t offset, uintptr_t size, const SessionAddress& address) {
  if (file < 0) return nullptr;
  auto* window =
      pointer_from<Contents>(map_memory(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset));
  if (window && window->secret == address.secret()) {
    syscall(SYS_flock, file, LOCK_SH | (address.drops() ? LOCK_NB : 0));
  } else if (window) {
    syscall(SYS_munmap, window, size);
    window = nullptr;
  }
  syscall(SYS_close, file);
  return window;
}

long open_memfd(const SessionAddress& address, abi::TaskIds& ids) {
  const long file = address.open_by_path();
  return file >= 0 ? file : address.open_by_socket(ids);
}

/// A Thumb branch reaches 16 MB, so a slab right below the libraries would leave their thunks no room.
uintptr_t place_for_slab() {
  constexpr uintptr_t distance = 64 << 20;
  if (sizeof(uintptr_t) != 4 || session_window->is_emulated) return 0;
  return (address_of(session_window) - distance) & -uintptr_t{TRACER_PAGE};
}

/// With an old size of zero, mremap makes a second mapping of shared memory, which may be the longer one.
abi::Slab* extend(uintptr_t header) {
  const uintptr_t hint = place_for_slab();
  const long place = hint ? map_memory(hint, slab_window_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS) : -1;
  const int flags = MREMAP_MAYMOVE | (failed(place) ? 0 : MREMAP_FIXED);
  return pointer_from<abi::Slab>(
      syscall(SYS_mremap, header, 0, slab_window_size, flags, failed(place) ? 0 : place));
}

/// Goes from the nearest window before it, and keeps none of those on the way.
abi::Slab* extend_to(uint32_t number) {
  uint32_t next = number;
  while (next > 0 && !slab_windows[next - 1]) next--;
  abi::Slab* slab = extend(next ? address_of(slab_windows[next - 1] + 1)
                                : address_of(session_window) + abi::first_slab_offset);
  for (; slab && next < number; next++) {
    abi::Slab* passed = slab;
    slab = extend(address_of(passed + 1));
    syscall(SYS_munmap, passed, slab_window_size);
  }
  return slab;
}

abi::Slab* map_new_slab(const SessionAddress& address, uint32_t number) {
  if (number >= session_window->slabs_in_file)
    return attach<abi::Slab>(session_window->slab_ids[number], place_for_slab(), address.secret());
  if (!session_window->is_emulated) return extend_to(number);
  // qemu-user refuses that use of mremap.
  abi::TaskIds unused;
  return map_file<abi::Slab>(open_memfd(address, unused), abi::slab_offset(number), sizeof(abi::Slab),
                             address);
}

} // namespace

abi::Session* map_session(const SessionAddress& address, abi::TaskIds& ids) {
  session_window = address.is_memfd()
                       ? map_file<abi::Session>(open_memfd(address, ids), 0, session_window_size, address)
                       : attach<abi::Session>(address.segment_id(), 0, address.secret());
  return session_window && session_window->version == abi::version ? session_window : nullptr;
}

abi::Slab* map_slab(const SessionAddress& address, uint32_t number, const ProcessLock&) {
  if (!slab_windows[number]) store(slab_windows[number], map_new_slab(address, number));
  return slab_windows[number];
}

abi::Slot& mapped_slot(uint32_t number) {
  return slab_windows[number / abi::slots_per_slab]->slots[number % abi::slots_per_slab];
}

void unmap_windows() {
  if (!session_window) return;
  const uint32_t slabs_in_file = session_window->slabs_in_file;
  const auto unmap = [](const void* window, uintptr_t size, bool is_in_file) {
    if (window) syscall(is_in_file ? SYS_munmap : SYS_shmdt, window, size);
  };
  for (uint32_t i = 0; i < abi::max_slabs; i++) unmap(slab_windows[i], slab_window_size, i < slabs_in_file);
  unmap(session_window, session_window_size, slabs_in_file != 0);
}

bool is_window(uintptr_t start) {
  for (abi::Slab* const& slab : slab_windows)
    if (start == address_of(load(slab))) return true;
  return start == address_of(session_window);
}

} // namespace tracer::runtime
