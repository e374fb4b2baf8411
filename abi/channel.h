// What a process and the recorder tell each other besides events.
//
//    process, holding its lock except for edges    recorder
//    messages[sent++] = ...            ------>     takes messages[received++]
//    after a request, sleeps on `answers`
//                                      <------     fills `answer`, then answers++
//    carries out the answer's orders
//    if `expects_report`: requests `report`, and so on
#pragma once

#include "abi/filter.h"
#include "abi/recipe.h"
#include "abi/values.h"

namespace tracer::abi {

enum class MessageKind : uint32_t {
  forked, ///< The first message of a process that carries on with its parent's memory.
  thread,
  edge,
  reused_edge, ///< Defines one of those below `Started::edge_count`.
  maps_text,
  // The process waits for an answer to these.
  started,         ///< The first message after exec.
  unknown_site,    ///< One that a scan of its module has missed, or in a module that wasn't announced.
  unknown_program, ///< Has an `UnknownSite`.
  libraries_changed,
  libraries_opened, ///< The same, when the new ones are relocated.
  fetch_orders,     ///< Sent because of `Channel::has_orders`.
  report,
};

enum EdgeFlag : uint32_t {
  /// The function was jumped to by another traced one, and returns for both.
  tail_call = 1U << 0,
  /// The function is a signal handler.
  called_by_kernel = TRACER_CALLED_BY_KERNEL,
  /// No call instruction precedes the return address, as at the bottom of a fiber's stack.
  made_up_return = 1U << 2,
  /// The return address was left alone, so no `leave` will follow.
  no_exit = 1U << 3,
  /// From -finstrument-functions. The sp is the stack pointer inside the function...
  cyg_enter = 1U << 4,
  cyg_leave = 1U << 5,
  /// ...except where the function jumped to the exit hook.
  cyg_leave_by_jump = 1U << 6,
  /// The runtime's own empty function, which is no call of the program's.
  probe_call = 1U << 7,
};

/// An event's sp is too low where a prologue pushes arguments before the frame record. This is more than all
/// the argument registers of any ABI take: AArch64's take 192 bytes.
inline constexpr uint32_t sp_tolerance = 256;

/// In a process that we attach to, the edges below this are the recorder's own, for the calls that were open.
/// Those of earlier recordings follow, since their stubs must stay.
inline constexpr uint32_t first_injected_edge = 1024;

struct Message {
  struct Started {
    uint64_t session_address; ///< Tells where an emulator keeps the program's addresses.
    uint64_t thunk_hook;      ///< The address of `Hook::thunk`.
    uint32_t serial;          ///< From `Session::next_serial`.
    uint32_t edge_count;      ///< Those below are taken already: see `first_injected_edge`.
    uint64_t detour_handler;  ///< See abi/detour.h.
    uint64_t injected_at;     ///< Where the injected runtime is loaded. Zero for the preloaded one.
  };
  struct Forked {
    uint32_t serial;
    uint32_t parent_serial;
    uint32_t edge_count;   ///< The parent's edges below this number are the child's as well.
    uint32_t answer_count; ///< The answers that its parent had had, which say what code it has.
  };
  struct Thread {
    uint64_t stack_top; ///< At or a little above the top of the thread's own stack.
    uint32_t slot;
    uint32_t tid;
    uint32_t pid; ///< Not the channel's in a child of vfork.
    uint32_t parent_pid;
  };
  /// A hook site together with one place that its function is called from. Edges are numbered from 1 in the
  /// order of these messages, each of which is sent before any event uses it.
  struct Edge {
    uint64_t site;
    uint64_t return_address;
    uint64_t function; ///< What -finstrument-functions passed.
    uint32_t flags;
    /// How far the frame's top lies above the sp in this edge's entries, which saves the assembly a sum.
    int32_t sp_offset;
    /// The ids of the `CaptureProgram`s for its values. After a tail call, the second can be that of a caller
    /// which wants the result.
    uint32_t argument_program;
    uint32_t result_program;

    /// In a `reused_edge`, the flags have its number from this bit up.
    static constexpr int number_shift = 8;
    uint32_t take_number() {
      const uint32_t number = flags >> number_shift;
      flags %= 1U << number_shift;
      return number;
    }
  };
  struct UnknownSite {
    uint64_t site;
    Hook hook;
  };
  /// The next piece of /proc/self/maps. The last one is empty.
  struct MapsText {
    uint8_t size;
    char text[39];
  };
  struct Report {
    uint64_t area;          ///< What `map_area` mapped, or zero.
    uint32_t failed_writes; ///< How many `write_code` orders found other bytes, or couldn't write.
  };

  /// The low bits of `state`. The rest belong to libmcount/outbox.cpp, which has the transitions.
  enum Phase : uint32_t { complete, being_written, passed_over, given_up, phase_count };

  /// The recorder skips any other.
  bool is_complete() const { return state % phase_count == complete; }

  MessageKind kind;
  uint32_t state = complete;
  union {
    Started started;
    Forked forked;
    Thread thread;
    Edge edge;
    UnknownSite unknown_site;
    MapsText maps_text;
    Report report;
  };
};

enum class OrderKind : uint32_t {
  add_sites,    ///< Followed by `Site`s.
  forget,       ///< The code from `begin` to `end` was unloaded.
  revive_edges, ///< The edges from number `begin` to `end` were forgotten, and their code is back.
  map_area,     ///< Followed by an `AreaRequest`. It is for the module from `begin` to `end`.
  unmap_area,   ///< From `begin` to `end`.
  open_code,    ///< Makes `begin` to `end` writable. They are at most `max_open_size` apart.
  write_code,  ///< Followed by the bytes for `begin` to `end`, and optionally as many that must be there now.
  close_code,  ///< Flushes the instruction cache, and makes what was read-only so again, and executable.
  set_program, ///< For the site at `begin`. Followed by a `CaptureProgram`, or by nothing if it has none.
  bind_slot,   ///< The GOT slot at `begin`. Followed by a `Binding`.
  watch,       ///< The variable from `begin` to `end`. Followed by its `Label`.
  send_maps,   ///< Send `maps_text`, and then the same request again.
  distrust_pages, ///< Memory may be taken away by a call that has no detour.
  stop_tracing,   ///< For this process and those that it forks.
  // For the injected runtime.
  set_original, ///< Of stand-in number `begin`, to `end`: see stand_ins.h.
  note_change,  ///< Followed by a `CodeChange` that is parting, or that makes an earlier one last.
};

/// With the smallest pages, such a range touches no more than 64.
inline constexpr uint64_t max_open_size = 63 << 12;

struct Order {
  OrderKind kind;
  uint32_t size; ///< Of what follows. The next order starts at a multiple of 8.
  uint64_t begin;
  uint64_t end;
};

struct Site {
  static constexpr uint32_t has_program = 1;

  uint64_t address; ///< Where the hook returns to, without the Thumb bit.
  Recipe recipe;
  uint32_t program =
      0; ///< With `has_program`, the runtime asks for it at the first call, unless it has come.
  SiteActions actions = {};
};

/// How many sites a process has room for.
constexpr uint32_t site_capacity(uint32_t word_size) { return word_size == 8 ? 1 << 20 : 1 << 18; }

struct AreaRequest {
  uint64_t size;
  uint64_t reach; ///< The greatest distance between any byte of the area and any of the module.
  /// Unless it is zero, the area that an earlier recording had for the same module and digest will do.
  uint64_t digest = 0;
};

struct Binding {
  uint64_t function;
  uint64_t unrelocated; ///< A slot that still holds this belongs to the dynamic linker, and is left alone.
};

struct Channel {
  static constexpr uint32_t message_capacity = 16384;
  static constexpr uint32_t answer_capacity = 256 << 10;

  uint32_t sent;
  uint32_t received;
  uint32_t answers;
  uint32_t answer_size;
  uint32_t expects_report;
  uint32_t has_orders; ///< The recorder has orders, and would like to be asked.
  Message messages[message_capacity];
  alignas(8) uint8_t answer[answer_capacity];
};

static_assert(sizeof(Message) == 48 && sizeof(Order) == 24 && sizeof(Site) == 40);

} // namespace tracer::abi
