#include "libmcount/edges.h"

#include "libmcount/channel.h"
#include "libmcount/code.h"
#include "libmcount/lifecycle.h"
#include "libmcount/reserve.h"
#include "libmcount/session.h"

namespace tracer::runtime {

uint32_t tracer_edge_buckets[bucket_count];

namespace {

uint32_t last_edge;
uint32_t stub_bytes;

#ifdef __aarch64__
extern "C" const uint8_t tracer_pool_test[], tracer_second_pool_test[];

/// See `edge_address` in arch/aarch64/runtime/stubs.S. The table shares its pages with the runtime's code.
void prepare_stubs() {
  const uint64_t numbers[] = {address_of(tracer_stubs), -uint64_t{TRACER_POOL_SIZE}};
  constexpr uintptr_t between = sizeof *numbers + 2;
  const Range table{address_of(tracer_pool_test), address_of(tracer_second_pool_test) + 2 * between};
  if (!open_code(table)) return;
  const uint8_t* tests[] = {tracer_pool_test, tracer_second_pool_test};
  for (const uint8_t* test : tests)
    for (size_t i = 0; i < 2; i++)
      __builtin_memcpy(const_cast<uint8_t*>(test) + i * between, &numbers[i], sizeof *numbers);
  close_code(table);
}
#else
void prepare_stubs() {}
#endif

/// Stubs are written whole pages at a time, before any thread can run them.
bool write_stubs_up_to(uintptr_t wanted_bytes) {
  const uintptr_t end =
      wanted_bytes < TRACER_POOL_SIZE ? (wanted_bytes + page_size - 1) & -page_size : TRACER_POOL_SIZE;
  if (end <= stub_bytes) return false;
  if (stub_bytes == 0) prepare_stubs();
  uint8_t* first = tracer_stubs + stub_bytes;
  const uintptr_t size = end - stub_bytes;
  if (!make_writable(first, size) || !make_writable(first + TRACER_POOL_SIZE, size)) return false;
  populate(first, size);
  populate(first + TRACER_POOL_SIZE, size);
  for (uintptr_t offset = 0; offset < size; offset += TRACER_STUB_SIZE) machine::write_stub(first + offset);
  if (!close_code({address_of(first), address_of(first) + size})) return false;
  stub_bytes = end;
  return true;
}

bool has_stub_for(uint32_t edge) {
  constexpr uint32_t step = 512 * TRACER_STUB_SIZE;
  return edge * TRACER_STUB_SIZE < stub_bytes || write_stubs_up_to(stub_bytes + step);
}

/// Pages in which calls have been found. They can be read until their code is unloaded.
class CodePages {
public:
  bool hold(Range range) const {
    return pages_[index_of(range.begin)] == page_of(range.end - 1) && page_of(range.end - 1) != 0;
  }
  void add(uintptr_t address) { pages_[index_of(address)] = page_of(address); }
  void clear() { __builtin_memset(pages_, 0, sizeof pages_); }

private:
  static constexpr uintptr_t count = 256;
  static uintptr_t page_of(uintptr_t address) { return address / 4096; }
  static uintptr_t index_of(uintptr_t address) { return page_of(address) % count; }

  uintptr_t pages_[count];
} code_pages;

uint32_t flags_from_caller(uintptr_t return_address) {
  constexpr uintptr_t before = 8;
  constexpr uintptr_t after = 12;
  const uintptr_t code = machine::code_address(return_address);
  const bool is_known = code_pages.hold({code - before, code + after});
  if ((is_known || can_read(code, after)) && machine::is_signal_return(return_address))
    return abi::called_by_kernel;
  if (!(is_known || can_read(code - before, before)) || !machine::follows_call(return_address))
    return abi::made_up_return;
  code_pages.add(code - 1);
  return 0;
}

} // namespace

const Edge* add_edge(EdgeKey key, abi::Message::Edge description, uint32_t program) {
  const Uninterrupted uninterrupted;
  if (!prepare_thread(uninterrupted)) return nullptr;
  const ProcessLock lock(uninterrupted);
  if (const Edge* added_meanwhile = find_edge(key)) return added_meanwhile;
  if (!has_stub_for(last_edge + 1)) {
    count_loss(abi::Loss::calls_no_stub);
    return nullptr;
  }

  const auto return_address = static_cast<uintptr_t>(description.return_address);
  description.flags |= flags_from_caller(return_address);
  description.return_address = machine::code_address(return_address);
  if (!send({.kind = abi::MessageKind::edge, .edge = description}, lock)) return nullptr;

  Edge& edge = edge_chains().entries[++last_edge];
  edge.key = key;
  edge.return_address = return_address;
  edge.flags = description.flags;
  edge.program = program;
  edge_chains().insert(key.bucket(), edge);
  return &edge;
}

void prepare_edges(uint32_t count, const ProcessLock&) {
  constexpr uint32_t most = 16384; // Most functions of a large program never run.
  if (stub_bytes == 0) populate(tracer_edge_buckets, sizeof tracer_edge_buckets);
  write_stubs_up_to(((count < most ? count : most) + 1) * TRACER_STUB_SIZE);
}

void revive_edges(Range numbers, const ProcessLock&) {
  for (uintptr_t i = numbers.begin; i < numbers.end && i <= last_edge; i++)
    if (Edge& edge = edge_chains().entries[i]; !find_edge(edge.key))
      edge_chains().insert(edge.key.bucket(), edge);
}

void forget_edges(Range code, const ProcessLock&) {
  code_pages.clear();
  for (uint32_t i = 1; i <= last_edge; i++) {
    const Edge& edge = edge_chains().entries[i];
    if (edge.key.has_site_in(code) || code.contains(edge.return_address))
      edge_chains().remove(edge.key.bucket(), edge);
  }
}

uint32_t edge_count() { return last_edge + 1; }

} // namespace tracer::runtime
