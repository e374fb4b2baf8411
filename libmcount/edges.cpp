#include "libmcount/edges.h"

#include "libmcount/channel.h"
#include "libmcount/code.h"
#include "libmcount/lifecycle.h"
#include "libmcount/outbox.h"
#include "libmcount/reserve.h"
#include "libmcount/session.h"

namespace tracer::runtime {

uint32_t tracer_edge_buckets[bucket_count];

namespace {

TRACER_LASTING uint32_t stub_bytes;

/// The edges of earlier recordings, which this one hasn't used yet.
uint32_t dormant_buckets[is_injected ? bucket_count : 1];
Chains<Edge> dormant_chains() { return {edge_chains().entries, dormant_buckets}; }

Edge* find_dormant_edge(EdgeKey key, uint64_t return_address) {
  if (!is_injected) return nullptr;
  return dormant_chains().find(key.bucket(), [&](const Edge& edge) {
    return edge.key == key && edge.return_address == return_address;
  });
}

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
void write_stubs_up_to(uintptr_t wanted_bytes) {
  const uintptr_t end =
      wanted_bytes < TRACER_POOL_SIZE ? (wanted_bytes + page_size - 1) & -page_size : TRACER_POOL_SIZE;
  if (end <= stub_bytes) return;
  if (stub_bytes == 0) prepare_stubs();
  uint8_t* first = tracer_stubs + stub_bytes;
  const uintptr_t size = end - stub_bytes;
  if (!make_writable(first, size) || !make_writable(first + TRACER_POOL_SIZE, size)) return;
  populate(first, size);
  populate(first + TRACER_POOL_SIZE, size);
  for (uintptr_t offset = 0; offset < size; offset += TRACER_STUB_SIZE) machine::write_stub(first + offset);
  if (close_code({address_of(first), address_of(first) + size}))
    publish(stub_bytes, static_cast<uint32_t>(end));
}

bool has_stub_for(uint32_t edge) { return edge * TRACER_STUB_SIZE < load(stub_bytes); }

bool make_stub_for(uint32_t edge) {
  constexpr uint32_t step = 512 * TRACER_STUB_SIZE;
  if (!has_stub_for(edge)) write_stubs_up_to(edge * TRACER_STUB_SIZE + step);
  if (!has_stub_for(edge)) count_loss(abi::Loss::calls_no_stub);
  return has_stub_for(edge);
}

/// Pages in which calls or signal trampolines have been found. They can be read until their code is unloaded.
class CodePages {
public:
  bool hold(uintptr_t address, uintptr_t size) const {
    return hold(page_of(address)) && hold(page_of(address + size - 1));
  }
  void add(uintptr_t address) { store(pages_[page_of(address) % count], page_of(address)); }
  void clear() {
    for (uintptr_t& page : pages_) store(page, uintptr_t{0});
  }

private:
  static constexpr uintptr_t count = 256;
  static uintptr_t page_of(uintptr_t address) { return address / 4096; }
  bool hold(uintptr_t page) const { return page != 0 && load(pages_[page % count]) == page; }

  uintptr_t pages_[count];
} code_pages;

/// How much of the code around a return address is read.
constexpr uintptr_t before = 8;
constexpr uintptr_t after = 12;

uint32_t flags_from_caller(uintptr_t return_address, bool is_readable) {
  const uintptr_t code = machine::code_address(return_address);
  if (returns_to_kernel(return_address)) return abi::called_by_kernel;
  if (!(is_readable || can_read(code - before, before)) || !machine::follows_call(return_address))
    return abi::made_up_return;
  code_pages.add(code - 1);
  return 0;
}

/// Null if the message can't be sent.
const Edge* send_edge(Draft& draft, EdgeKey key, abi::Message::Edge description, uint32_t program) {
  const auto return_address = static_cast<uintptr_t>(description.return_address);
  description.return_address = machine::code_address(return_address);
  if (!draft.send({.kind = abi::MessageKind::edge, .edge = description})) return nullptr;

  Edge& edge = edge_chains().entries[draft.edge_number()];
  edge.return_address = return_address;
  edge.flags = description.flags;
  edge.program = program;
  edge.key.caller = key.caller;
  __atomic_signal_fence(__ATOMIC_SEQ_CST); // `revive_edges` may come across one that was left unfinished.
  edge.key.site = key.site;
  edge_chains().insert(key.bucket(), edge);
  return &edge;
}

const Edge* reuse_edge(Edge& edge, abi::Message::Edge description, uint32_t program,
                       const ProcessLock& lock) {
  const uint32_t flags = description.flags;
  description.return_address = machine::code_address(edge.return_address);
  description.flags |= number_of(edge) << description.number_shift;
  if (!send({.kind = abi::MessageKind::reused_edge, .edge = description}, lock)) return nullptr;
  dormant_chains().remove(edge.key.bucket(), edge);
  edge.flags = flags;
  edge.program = program;
  edge_chains().insert(edge.key.bucket(), edge);
  return &edge;
}

/// The usual case, with no lock and no system call. Threads that race may each get an edge for the same key.
const Edge* try_add_edge(EdgeKey key, abi::Message::Edge description, uint32_t program) {
  const auto return_address = static_cast<uintptr_t>(description.return_address);
  if (!is_thread_prepared() || !has_stub_for(edge_count()) ||
      !code_pages.hold(machine::code_address(return_address) - before, before + after))
    return nullptr;
  description.flags |= flags_from_caller(return_address, true);
  Draft draft;
  if (!draft) return nullptr;
  if (has_stub_for(draft.edge_number())) return send_edge(draft, key, description, program);
  draft.give_up();
  return nullptr;
}

} // namespace

bool returns_to_kernel(uintptr_t return_address) {
  const uintptr_t code = machine::code_address(return_address);
  if (!(code_pages.hold(code, after) || can_read(code, after)) || !machine::is_signal_return(return_address))
    return false;
  code_pages.add(code);
  return true;
}

const Edge* add_edge(EdgeKey key, abi::Message::Edge description, uint32_t program) {
  if (!find_dormant_edge(key, description.return_address))
    if (const Edge* edge = try_add_edge(key, description, program)) return edge;

  const Uninterrupted uninterrupted;
  if (!prepare_thread(uninterrupted)) return nullptr;
  const ProcessLock lock(uninterrupted);
  if (const Edge* added_meanwhile = find_edge(key)) return added_meanwhile;
  if (!make_stub_for(edge_count())) return nullptr;
  description.flags |= flags_from_caller(static_cast<uintptr_t>(description.return_address), false);
  if (Edge* dormant = find_dormant_edge(key, description.return_address))
    return reuse_edge(*dormant, description, program, lock);
  Draft draft(lock);
  if (!draft) return nullptr;
  if (make_stub_for(draft.edge_number())) return send_edge(draft, key, description, program);
  draft.give_up();
  return nullptr;
}

void prepare_edges(uint32_t count, const ProcessLock&) {
  constexpr uint32_t most = 16384; // Most functions of a large program never run.
  static bool has_buckets;
  if (count >= many_entries && !has_buckets) {
    populate(tracer_edge_buckets, sizeof tracer_edge_buckets);
    has_buckets = true;
  }
  write_stubs_up_to(((count < most ? count : most) + 1) * TRACER_STUB_SIZE);
}

void make_edges_dormant() {
  skip_edges_below(abi::first_injected_edge);
  for (uint32_t i = abi::first_injected_edge; is_injected && i < edge_count(); i++) {
    Edge& edge = edge_chains().entries[i];
    edge.program = 0;
    dormant_chains().insert(edge.key.bucket(), edge);
  }
}

void revive_edges(Range numbers, const ProcessLock&) {
  for (uintptr_t i = numbers.begin; i < numbers.end && i < edge_count(); i++)
    if (Edge& edge = edge_chains().entries[i]; !find_edge(edge.key))
      edge_chains().insert(edge.key.bucket(), edge);
}

void forget_edges(Range code, const ProcessLock&) {
  code_pages.clear();
  for (uint32_t i = 1; i < edge_count(); i++) {
    const Edge& edge = edge_chains().entries[i];
    if (edge.key.has_site_in(code) || code.contains(edge.return_address))
      edge_chains().remove(edge.key.bucket(), edge);
  }
}

} // namespace tracer::runtime
