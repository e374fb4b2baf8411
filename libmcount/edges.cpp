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

/// Stubs are written a page at a time, before any thread can run them.
bool has_stub_for(uint32_t edge) {
  if (edge * TRACER_STUB_SIZE < stub_bytes) return true;
  if (stub_bytes == TRACER_POOL_SIZE) return false;
  if (stub_bytes == 0) prepare_stubs();
  uint8_t* page = tracer_stubs + stub_bytes;
  const Range code{address_of(page), address_of(page) + page_size};
  if (!make_writable(page, page_size) || !make_writable(page + TRACER_POOL_SIZE, page_size)) return false;
  for (uintptr_t offset = 0; offset < page_size; offset += TRACER_STUB_SIZE)
    machine::write_stub(page + offset);
  if (!close_code(code)) return false;
  stub_bytes += page_size;
  return true;
}

uint32_t flags_from_caller(uintptr_t return_address, const Uninterrupted& uninterrupted) {
  constexpr uintptr_t before = 8;
  constexpr uintptr_t after = 12;
  const uintptr_t code = machine::code_address(return_address);
  if (uninterrupted.can_read(code, after) && machine::is_signal_return(return_address))
    return abi::called_by_kernel;
  const bool follows_call =
      uninterrupted.can_read(code - before, before) && machine::follows_call(return_address);
  return follows_call ? 0 : uint32_t{abi::made_up_return};
}

} // namespace

const Edge* add_edge(EdgeKey key, abi::Message::Edge description, uint32_t result_program) {
  const Uninterrupted uninterrupted;
  if (!prepare_thread(uninterrupted)) return nullptr;
  const ProcessLock lock(uninterrupted);
  if (const Edge* added_meanwhile = find_edge(key)) return added_meanwhile;
  if (!has_stub_for(last_edge + 1)) {
    count_loss(abi::Loss::calls_no_stub);
    return nullptr;
  }

  const auto return_address = static_cast<uintptr_t>(description.return_address);
  description.flags |= flags_from_caller(return_address, uninterrupted);
  description.return_address = machine::code_address(return_address);
  if (!send({.kind = abi::MessageKind::edge, .edge = description}, lock)) return nullptr;

  Edge& edge = edge_chains().entries[++last_edge];
  edge.key = key;
  edge.return_address = return_address;
  edge.is_signal_handler = description.flags & abi::called_by_kernel;
  edge.result_program = result_program;
  edge_chains().insert(key.bucket(), edge);
  return &edge;
}

void forget_edges(Range code, const ProcessLock&) {
  for (uint32_t i = 1; i <= last_edge; i++) {
    const Edge& edge = edge_chains().entries[i];
    if (edge.key.has_site_in(code) || code.contains(edge.return_address))
      edge_chains().remove(edge.key.bucket(), edge);
  }
}

uint32_t edge_count() { return last_edge + 1; }

} // namespace tracer::runtime
