#include "libmcount/safe_reads.h"

#include "libmcount/clones.h"
#include "libmcount/front_end.h"
#include "libmcount/own_stack.h"
#include "libmcount/revocable_loads.h"
#include "libmcount/session.h"
#include "libmcount/system.h"

#include <errno.h>
#include <linux/prctl.h>

namespace tracer::runtime {
namespace {

constexpr uint32_t word_size = sizeof(uintptr_t);

/// What the kernel has said of recent pages. An entry is one word, so threads and signal handlers need no
/// lock. Its set gives the page's other bits.
///
///    | the address from bit 23 up | PageState: 2 | changes_begun: 21 |
struct CacheSet {
  uintptr_t newer;
  uintptr_t older; ///< Or two pages that a loop reads could evict each other for the whole run.
};

constexpr uint32_t cache_sets = 1 << 11;
constexpr uint32_t state_shift = 21;
constexpr uintptr_t cache_reach = cache_sets * smallest_page;
CacheSet page_cache[cache_sets];
uint32_t changes_begun;
uint32_t changes_ended;
bool keeps_no_answers;
bool has_unseen_changes;

enum class PageState : uintptr_t {
  unknown,
  unreadable, ///< Or in a file, when the kernel was asked. It may have been mapped since.
  readable,   ///< Likewise, so that only holds while the page is in a stack or a heap.
  lasting,
};

bool is_alone() { return front_end::has_one_thread() && !load(has_bare_clones); }

struct alignas(64) HazardSlot {
  uintptr_t page;
};

constexpr uint32_t hazard_count = 64;
HazardSlot hazards[hazard_count];

/// Whether one is under way that began while there was one thread. It needs no slot.
bool has_lone_read;

[[gnu::always_inline]] inline void set_lone_read(bool value) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  store(has_lone_read, value);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/// Keeps a `MappingChange` that begins later from taking the page away from under a revocable load. False if
/// every slot is in use.
class Hazard {
public:
  [[gnu::always_inline]] explicit Hazard(uintptr_t address) : is_lone_(is_alone()) {
    if (is_lone_) set_lone_read(true);
    const auto first = static_cast<uint32_t>(address_of(__builtin_thread_pointer()) / smallest_page);
    for (uint32_t i = 0; !*this && i < hazard_count; i++) {
      uintptr_t& slot = hazards[((first * TRACER_HASH_FACTOR >> 24) + i) % hazard_count].page;
      if (swap_shared(slot, uintptr_t{0}, address & -smallest_page)) slot_ = &slot;
    }
  }
  [[gnu::always_inline]] ~Hazard() {
    if (is_lone_) set_lone_read(is_within_lone_read_);
    if (!slot_) return;
    order_accesses();
    store(*slot_, uintptr_t{0});
  }
  Hazard(const Hazard&) = delete;

  explicit operator bool() const { return is_lone_ || slot_; }

private:
  bool is_lone_;
  bool is_within_lone_read_ = load(has_lone_read);
  uintptr_t* slot_ = nullptr;
};

/// Within a `MappingChange`, which has made all answers lapse.
void give_up_on_readers() {
  store(has_unseen_changes, true);
  store(keeps_no_answers, true);
  revoke_loads();
}

/// A lone reader has been interrupted by a signal handler, and so has one that takes seconds.
void wait_for_readers(Range range) {
  constexpr uint32_t most_naps = 20'000;
  if (load(has_lone_read)) give_up_on_readers();
  for (HazardSlot& slot : hazards) {
    const uintptr_t page = load(slot.page);
    if (!page || !Range{range.begin & -smallest_page, range.end}.contains(page)) continue;
    for (uint32_t naps = 0; load(slot.page) == page && load(revocation) != revoked; naps++)
      naps < most_naps ? nap() : give_up_on_readers();
  }
  order_accesses();
}

bool is_another_thread_changing() {
  const uint32_t ended = load(changes_ended);
  order_accesses();
  return load(changes_begun) - ended != this_thread().mapping_changes;
}

[[gnu::always_inline]] inline uintptr_t load_plainly(uintptr_t address) {
  return *reinterpret_cast<const volatile uintptr_t*>(address);
}

/// Reads aligned words, which never reach into another page. `size` is not zero.
template <uintptr_t (&load_word)(uintptr_t)>
[[gnu::always_inline]] inline uint32_t copy_directly(uint8_t* output, uintptr_t address, uint32_t size,
                                                     Until until) {
  constexpr uintptr_t ones = UINTPTR_MAX / 0xff;
  uintptr_t next = address & -uintptr_t{word_size};
  const uint32_t skipped = address % word_size;
  uintptr_t word = load_word(next) >> 8 * skipped;
  uintptr_t top_bits = ones << 7 >> 8 * skipped;
  for (uintptr_t count = 0, end = word_size - skipped;; count = end, end += word_size, top_bits = ones << 7) {
    __builtin_memcpy(output + count, &word, word_size);
    // The lowest bit that this sets is in the first zero byte.
    if (const uintptr_t zeros = until == Until::zero_byte ? (word - ones) & ~word & top_bits : 0) {
      count += __builtin_ctzl(zeros) / 8 + 1;
      return count < size ? count : size;
    }
    if (end >= size) return size;
    word = load_word(next += word_size);
  }
}

/// A seccomp filter may kill the process for that.
bool may_ask_for_copy() {
  if (session->is_emulated) return false;
  return front_end::has_only_tried_filters() || syscall(SYS_prctl, PR_GET_SECCOMP) <= 0;
}

/// Negative if the kernel can't be asked. It refuses to copy a device's memory, which a read can change.
long copy_by_kernel(uint8_t* output, uintptr_t address, uint32_t size, Until until) {
  if (!may_ask_for_copy()) return -ENOSYS;
  const uintptr_t to[] = {address_of(output), size};
  const uintptr_t from[] = {address, size};
  const long copied = syscall(SYS_process_vm_readv, current_tid(), to, 1, from, 1, 0);
  for (long i = 0; until == Until::zero_byte && i < copied; i++)
    if (output[i] == 0) return i + 1;
  return copied == -EFAULT ? 0 : copied;
}

/// A file's page goes whenever any process cuts the file short, and may be a device's.
bool is_plain_memory(uintptr_t address) {
  return !front_end::may_be_in_file(address) && can_read(address, 1);
}

/// Within one page, which may be gone. If that `was_readable` at the last test, a lone thread spares itself
/// the kernel's copy.
[[gnu::noinline]] uint32_t copy_with_care(uint8_t* output, uintptr_t address, uint32_t size, Until until,
                                          bool was_readable) {
  if (!was_readable || !is_alone() || front_end::may_be_in_file(address))
    if (const long copied = copy_by_kernel(output, address, size, until); copied >= 0) return copied;
  constexpr uint32_t most_naps = 1000;
  for (uint32_t naps = 0; !load(has_unseen_changes); naps++, nap()) {
    if (naps == most_naps) return 0;
    const Hazard hazard(address);
    if (!hazard || (!is_alone() && is_another_thread_changing()) || load(has_unseen_changes)) continue;
    if (!is_plain_memory(address)) return 0;
    const uint32_t copied = copy_directly<load_revocably>(output, address, size, until);
    if (were_loads_real()) return copied;
  }
  if (!is_alone()) return 0;
  const Uninterrupted uninterrupted;
  return is_alone() && is_plain_memory(address) ? copy_directly<load_plainly>(output, address, size, until)
                                                : 0;
}

/// How each heap of glibc's malloc starts, except for the main one.
struct ArenaHeap {
  static constexpr uintptr_t alignment = word_size == 8 ? 64 << 20 : 1 << 20;

  uintptr_t arena;
  uintptr_t previous_heap;
  uintptr_t size;

  /// That one holds the arena itself, right behind this header, and is never unmapped.
  bool is_first_at(uintptr_t address) const {
    return Range{address + sizeof *this, address + 16 * word_size}.contains(arena) && !previous_heap &&
           size <= alignment && size % smallest_page == 0;
  }
};

bool starts_arena(uintptr_t page) {
  ArenaHeap heap = {};
  return page % ArenaHeap::alignment == 0 &&
         copy_with_care(reinterpret_cast<uint8_t*>(&heap), page, sizeof heap, Until::size, false) &&
         heap.is_first_at(page);
}

CacheSet& set_of(uintptr_t address) {
  constexpr uintptr_t odd = 157; // Or the starts of all arenas would share a set.
  return page_cache[(address / smallest_page + address / cache_reach * odd) % cache_sets];
}

uintptr_t key_of(uintptr_t address, uint32_t changes) {
  return (address & -cache_reach) | changes % (1U << state_shift);
}

[[gnu::always_inline]] inline PageState state_in(const uintptr_t& entry, uintptr_t address) {
  const uintptr_t state = load(entry) ^ key_of(address, load(changes_begun));
  return state & ~(uintptr_t{3} << state_shift) ? PageState::unknown : PageState{state >> state_shift};
}

bool is_readable_memory(uintptr_t page) {
  if (front_end::may_be_in_file(page)) return false;
  uint8_t byte = 0;
  const long copied = copy_by_kernel(&byte, page, 1, Until::size);
  return copied < 0 ? can_read(page, 1) : copied > 0;
}

/// Under a `Hazard`.
[[gnu::noinline]] PageState learn_state_of(uintptr_t page) {
  CacheSet& set = set_of(page);
  if (const PageState state = state_in(set.older, page); state != PageState::unknown) return state;
  const uint32_t changes = load(changes_ended);
  machine::fence();
  if (load(changes_begun) != changes || load(keeps_no_answers)) return PageState::unknown;
  const PageState state = !is_readable_memory(page)                           ? PageState::unreadable
                          : front_end::is_lasting(page) || starts_arena(page) ? PageState::lasting
                                                                              : PageState::readable;
  store(set.older, load(set.newer));
  store(set.newer, key_of(page, changes) | static_cast<uintptr_t>(state) << state_shift);
  return state;
}

[[gnu::always_inline]] inline PageState state_of(uintptr_t address) {
  const PageState state = state_in(set_of(address).newer, address);
  return state != PageState::unknown ? state : learn_state_of(address & -smallest_page);
}

bool is_in_arena(uintptr_t address) {
  const uintptr_t start = address & -ArenaHeap::alignment;
  const auto& heap = *reinterpret_cast<const ArenaHeap*>(start);
  return state_of(start) == PageState::lasting && heap.is_first_at(start) &&
         address - start < load(heap.size);
}

[[gnu::always_inline]] inline bool is_surely_readable(uintptr_t address, PageState state) {
  if (state != PageState::readable) return state == PageState::lasting;
  const uintptr_t sp = address_of(__builtin_dwarf_cfa());
  OwnStack& stack = this_thread().stack;
  return (address >= sp && address < stack.top && is_own_stack(stack, sp)) ||
         front_end::main_heap().contains(address) || is_in_arena(address);
}

template <Until until>
[[gnu::noinline]] uint32_t copy_if_readable(uint8_t* output, uintptr_t address, uint32_t size) {
  PageState state = PageState::unknown;
  if (const Hazard hazard(address); hazard && is_surely_readable(address, state = state_of(address))) {
    const uint32_t copied = copy_directly<load_revocably>(output, address, size, until);
    if (were_loads_real()) return copied;
  }
  return copy_with_care(output, address, size, until, state == PageState::readable);
}

template <Until until>
[[gnu::always_inline]] inline uint32_t copy_from_page(uint8_t* output, uintptr_t address, uint32_t size) {
  const bool is_beside_sp = (address ^ address_of(__builtin_dwarf_cfa())) < smallest_page;
  return is_beside_sp ? copy_directly<load_plainly>(output, address, size, until)
                      : copy_if_readable<until>(output, address, size);
}

[[gnu::noinline]] uint32_t copy_from_pages(uint8_t* output, uintptr_t address, uint32_t size, Until until) {
  uint32_t count = 0;
  while (count < size && address >= smallest_page) {
    const uint32_t rest_of_page = smallest_page - address % smallest_page;
    const uint32_t wanted = size - count < rest_of_page ? size - count : rest_of_page;
    const uint32_t copied = read_safely(output + count, address, wanted, until);
    count += copied;
    address += copied;
    if (copied < wanted || (until == Until::zero_byte && output[count - 1] == 0)) break;
  }
  return count;
}

} // namespace

uint32_t read_safely(uint8_t* output, uintptr_t address, uint32_t size, Until until) {
  if (address < smallest_page || size == 0) return 0;
  if (size > smallest_page - address % smallest_page) return copy_from_pages(output, address, size, until);
  // Each gets a loop of its own.
  return until == Until::size ? copy_from_page<Until::size>(output, address, size)
                              : copy_from_page<Until::zero_byte>(output, address, size);
}

/// It also empties one set, so that no entry lives to see its count of changes come round again.
MappingChange::MappingChange(Range range) : is_counted_(session != nullptr) {
  if (!is_counted_) return;
  this_thread().mapping_changes++;
  CacheSet& set = page_cache[increment(changes_begun) % cache_sets];
  if (load(set.newer)) store(set.newer, uintptr_t{0});
  if (load(set.older)) store(set.older, uintptr_t{0});
  order_accesses();
  wait_for_readers(range);
}

MappingChange::~MappingChange() {
  if (!is_counted_) return;
  order_accesses();
  increment(changes_ended);
  this_thread().mapping_changes--;
}

void stop_keeping_answers() {
  if (load(keeps_no_answers)) return;
  const MappingChange change;
  store(keeps_no_answers, true);
}

void distrust_all_pages() {
  if (load(has_unseen_changes)) return;
  const MappingChange change;
  store(has_unseen_changes, true);
  store(keeps_no_answers, true);
}

void forget_other_threads_reads() {
  for (HazardSlot& slot : hazards)
    if (slot.page) slot.page = 0;
  if (is_another_thread_changing()) changes_ended = changes_begun - this_thread().mapping_changes;
}

} // namespace tracer::runtime
