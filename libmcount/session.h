// The memory that is shared with the recorder: see abi/session.h.
#pragma once

#include "abi/session_socket.h"
#include "libmcount/system.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Null until `join_session` has succeeded.
extern abi::Session* session;

/// `text` is the session's address: see abi/session.h.
bool join_session(const char* text);

// The caller's ids in the recorder's PID namespace, or zeros if those can't be learnt.
abi::TaskIds identify_process();
/// `process_pid` is the `current_pid` of the process whose memory this is.
abi::TaskIds identify_thread(uint32_t process_pid);

bool shares_pids_with_recorder();

/// Has the recorder listen in this network namespace too. Only a process that has the session can ask.
bool ask_for_socket();
/// Before exec: sees to it that the next program finds the recorder's socket, since it can't ask for one.
void keep_socket_in_reach();

/// Takes what `getppid` gave. If the recorder has adopted this process, returns who would have otherwise.
uint32_t parent_if_untraced(uint32_t parent_pid);

struct ClaimedSlot {
  abi::Slot* slot; ///< Null if there was none.
  uint32_t number;
};
ClaimedSlot claim_free_slot(uint32_t owner, const ProcessLock&);
/// The same, but if there is none it waits for the recorder to make more.
ClaimedSlot claim_slot(uint32_t owner, const ProcessLock&);

void ring_doorbell();

/// Sleeps for a while if `word` holds `value`. Returns false if the recorder is gone, and has then stopped
/// tracing, or if `Patience` has run out.
bool wait_for_recorder(uint32_t& word, uint32_t value);
/// Returns whether it has stopped tracing.
bool stop_if_recorder_is_gone();
/// The same with no system call, which may not notice.
bool stop_if_recorder_has_died();

/// For good, and for this process's future forks too. Calls that are under way still return properly.
void stop_tracing();
bool has_stopped();

inline bool is_off() { return load(session->gate) & abi::gate_off; }

inline void count_loss(abi::Loss loss) { increment(session->losses[static_cast<uint32_t>(loss)]); }

} // namespace tracer::runtime

#pragma GCC visibility pop
