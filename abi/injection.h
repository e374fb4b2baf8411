// The runtime in a process that can't preload it: a static program, or one that is running already. The
// injector, in recorder/inject/, copies libmcount-inject.so into the process, and has it run its entry point
// on a stack like the one that the kernel gives a program.
//
//    | the agent's stack and thread block | code | data, with the `Injection` | tracer_reserve |
//
// To attach, that is done by the *agent*, a thread that lasts until the recorder has planned the first
// modules. The program runs meanwhile, so its code is changed by the injector, with every thread stopped:
//
//              the injector      the agent has        the agent has put       the injector has
//              starts the agent  forgotten the last   the patches in          made them
//                                recording            `changes`
//    (any) ------> starting --------> cleared ------------> planned --------------> running
//                                        +----------------> failed
//
// The runtime stays in the process, since stacks may hold its stubs, and a later injector uses it again.
#pragma once

#include "abi/layout.h"
#include "abi/session.h"

namespace tracer::abi {

/// Under an emulator nothing can be injected. The runtime is run instead, and loads the program named here.
inline constexpr char program_variable[] = "TRACER_PROGRAM";

/// Lies right before the entry point, and has distances from that.
struct EntryHeader {
  int32_t injection;
  int32_t stubs;
  uint32_t pool_size; ///< See layout.h.
  // The code that makes system calls for the injector: see arch/ISA/runtime/injection.S.
  int32_t bootstrap; ///< It starts with the one for `clone`.
  int32_t plain_call;
  int32_t bootstrap_data;
  int32_t write_finisher; ///< See `WriteFrame`.
};

/// The injector pushes this on the stack of a thread whose blocking write it has cut short, and sends the
/// thread to the *finisher* with the arguments for the rest. That makes the call, adds `done` to its result,
/// and returns as the first call would have. After EINTR or EAGAIN the result is `done`. Any other error is
/// passed on, since a socket reports it only once.
///
///    sp | these fields, a word each | the pieces for writev | x86-64's red zone | the thread's own sp
struct WriteFrame {
  enum Field : uint8_t {
    return_address = TRACER_WRITE_RETURN,
    done = TRACER_WRITE_DONE,
    address = TRACER_WRITE_ADDRESS, ///< As the first call had it, like the next two.
    count = TRACER_WRITE_COUNT,
    descriptor,
    marked_finisher, ///< Its address, exclusive-or `mark`. By this a later stop knows the frame.
    pieces,
  };
  static constexpr uint32_t mark = 0x77726974;
  static constexpr uint32_t most_pieces = 16;
  static constexpr uint32_t size = TRACER_WRITE_SIZE;
  static_assert(pieces + 2 * most_pieces + 16 <= size);
};

/// An entry in the process's own journal, which needs no recorder to be undone.
struct CodeChange {
  enum class Kind : uint8_t {
    none,    ///< Its module has been unloaded.
    patch,   ///< Undone when the recording ends.
    lasting, ///< Never undone, since stubs depend on it.
    parting, ///< A GOT slot, which is written when the recording ends unless it still holds `original`.
  };
  static constexpr uint32_t max_size = 16;

  alignas(8) uint64_t address;
  Kind kind;
  uint8_t size;
  uint8_t original[max_size];
  uint8_t replacement[max_size];
};

struct Injection {
  enum class Way : uint32_t { by_emulator, at_exec, attached };
  enum class State : uint32_t { starting, cleared, planned, failed, running };

  Way way;
  State state;
  /// Set by the injector if a module has come or gone while the agent was at work.
  uint32_t has_other_modules;
  uint32_t change_count;
  alignas(8) uint64_t changes; ///< The address of that many `CodeChange`s, oldest first.
  char session_address[max_address_size];
};

} // namespace tracer::abi
