// An edge is a hook site together with one place that its function is called from. Each has a return stub,
// which records the exit and goes on to that place. abi/layout.h draws the pool.
#pragma once

#include "libmcount/chains.h"
#include "libmcount/range.h"
#include "libmcount/system.h"

#pragma GCC visibility push(hidden)

extern "C" uint8_t tracer_stubs[];

namespace tracer::runtime {

struct alignas(TRACER_STUB_SIZE) Edge {
  /// The hook site, or its complement if the assembly must not find this edge.
  uintptr_t site_key;
  /// The return address, or its complement for a tail call. If a tail call records the result for one of
  /// its callers: the complement of that one's stub.
  uintptr_t return_key;
  uintptr_t return_address;
  uint32_t next;
  uint32_t result_program; ///< Set if its calls return to the stub's second entry point.
};

static_assert(sizeof(Edge) == TRACER_STUB_SIZE && offsetof(Edge, site_key) == TRACER_EDGE_SITE &&
              offsetof(Edge, return_key) == TRACER_EDGE_KEY && offsetof(Edge, next) == TRACER_EDGE_NEXT &&
              offsetof(Edge, return_address) == TRACER_EDGE_RETURN);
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

inline uint32_t edge_bucket(uintptr_t site_key, uintptr_t return_key) {
  return bucket_of(site_key + 8 * return_key);
}

inline const Edge* find_edge(uintptr_t site_key, uintptr_t return_key) {
  return edge_chains().find(edge_bucket(site_key, return_key), [&](const Edge& edge) {
    return edge.site_key == site_key && edge.return_key == return_key;
  });
}

/// A sp that is inside the function which called or jumped to one with this return address.
inline uintptr_t sp_in_caller(uintptr_t return_address, uintptr_t frame_top) {
  return frame_top - (is_stub(return_address) ? 4 : 0);
}

/// Tells the recorder, and works out the flags that depend on the caller's code. Null if the process isn't
/// traced, or there is no stub left.
const Edge* add_edge(uintptr_t site_key, uintptr_t return_key, abi::Message::Edge description,
                     uint32_t result_program = 0);

/// Stubs stay valid, since calls may be under way.
void forget_edges(Range code, const ProcessLock&);

/// Counts the unused first one.
uint32_t edge_count();

} // namespace tracer::runtime

#pragma GCC visibility pop
