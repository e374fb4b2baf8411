// An edge is a hook site together with one place that its function is called from. Each has a return stub,
// which records the exit and goes on to that place. abi/layout.h draws the pool.
#pragma once

#include "libmcount/chains.h"
#include "libmcount/system.h"

#pragma GCC visibility push(hidden)

extern "C" uint8_t tracer_stubs[];

namespace tracer::runtime {

/// What an edge is looked up by. Usually these are the hook site and the return address. The other cases use
/// complements, at which there is no code.
struct EdgeKey {
  uintptr_t site;
  uintptr_t caller;

  bool operator==(const EdgeKey&) const = default;

  /// For a site whose frame isn't as the assembly assumes, or that needs more work, such as a trigger.
  static uintptr_t hidden_from_assembly(uintptr_t site) { return ~site; }
  /// For one whose frame is, and that is silent or has values that it can take. The assembly comes to such a
  /// key only when the plain one hasn't matched, so other calls don't pay for a test.
  static uintptr_t marked(uintptr_t site_key) { return site_key | uintptr_t{1} << TRACER_KEY_MARK_BIT; }
  /// x86-64: for a function of -F, which the assembly takes only beneath another: see filter.h.
  static uintptr_t scoped(uintptr_t site_key) { return site_key | TRACER_KEY_SCOPED; }
  /// For a call that will return to `place` on behalf of the function that jumped to it.
  static uintptr_t tail_call(uintptr_t place) { return ~place; }

  uintptr_t plain_site() const { return machine::site_in_key(site & ~scoped(marked(0))); }
  bool has_site_in(Range code) const {
    return code.contains(plain_site()) || code.contains(hidden_from_assembly(site));
  }
  uint32_t bucket() const { return bucket_of(site, caller); }
};

struct alignas(TRACER_STUB_SIZE) Edge {
  EdgeKey key;
  uintptr_t return_address;
  uint32_t next;
  uint8_t flags; ///< `abi::EdgeFlag`s
  /// What copies the result, and for a marked key the arguments. Such a key with none is a silent call's.
  uint32_t program : 24;
};

static_assert(sizeof(Edge) == TRACER_STUB_SIZE && offsetof(Edge, key.site) == TRACER_EDGE_SITE &&
              offsetof(Edge, key.caller) == TRACER_EDGE_CALLER && offsetof(Edge, next) == TRACER_EDGE_NEXT &&
              offsetof(Edge, return_address) == TRACER_EDGE_RETURN &&
              offsetof(Edge, flags) == TRACER_EDGE_FLAGS);
static_assert(TRACER_STUB_SIZE == 1 << TRACER_EDGE_SHIFT, "the assembly uses a stub's offset as an event");

extern "C" uint32_t tracer_edge_buckets[bucket_count];

inline Chains<Edge> edge_chains() {
  return {reinterpret_cast<Edge*>(address_of(tracer_stubs) + TRACER_POOL_SIZE), tracer_edge_buckets};
}

inline bool is_stub(uintptr_t address) { return address - address_of(tracer_stubs) < TRACER_POOL_SIZE; }
inline uintptr_t stub_of(const Edge& edge) { return address_of(&edge) - TRACER_POOL_SIZE; }
inline uint32_t number_of(const Edge& edge) { return edge_chains().offset_of(edge) / sizeof(Edge); }

/// Takes any address inside the stub.
inline const Edge& edge_of(uintptr_t stub) {
  return *reinterpret_cast<const Edge*>((stub & -uintptr_t{TRACER_STUB_SIZE}) + TRACER_POOL_SIZE);
}

inline uintptr_t without_stub(uintptr_t return_address) {
  return is_stub(return_address) ? edge_of(return_address).return_address : return_address;
}

/// Whether a function that is no signal handler may return here.
inline bool is_ordinary_return(uintptr_t address) {
  constexpr uintptr_t between_entries = machine::stub_entry ? machine::stub_entry : TRACER_ENTRY_SIZE;
  return is_stub(address) && address % between_entries == 0 &&
         !(edge_of(address).flags & abi::called_by_kernel);
}

inline const Edge* find_edge(EdgeKey key) {
  return edge_chains().find(key.bucket(), [&](const Edge& edge) { return edge.key == key; });
}

/// A stack pointer inside the function which called or jumped to one with this return address.
inline uintptr_t sp_in_caller(uintptr_t return_address, uintptr_t frame_top) {
  return frame_top - (is_stub(return_address) ? 4 : 0);
}

/// Whether a function with this return address is a signal handler.
bool returns_to_kernel(uintptr_t return_address);

/// Tells the recorder, and works out the flags that depend on the caller's code. Null if the process isn't
/// traced, or there is no stub left.
const Edge* add_edge(EdgeKey key, abi::Message::Edge description, uint32_t program = 0);

/// Writes the stubs and touches the memory for about this many edges, so that first calls don't have to.
void prepare_edges(uint32_t count, const ProcessLock&);

/// When a recording attaches, with the buckets zeroed. An edge that is needed again keeps its stub, so the
/// process doesn't grow.
void make_edges_dormant();

/// Stubs stay valid, since calls may be under way.
void forget_edges(Range code, const ProcessLock&);
/// Undoes that.
void revive_edges(Range numbers, const ProcessLock&);

} // namespace tracer::runtime

#pragma GCC visibility pop
