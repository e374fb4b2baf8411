// The recorder's side of abi/session.h.
#pragma once

#include "abi/session.h"
#include "recorder/system/other_networks.h"

#include <chrono>
#include <memory>
#include <string>
#include <vector>

namespace tracer::recorder {

template <typename Word>
Word load_acquire(const Word& word) {
  return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}

template <typename Word>
void store_release(Word& word, Word value) {
  __atomic_store_n(&word, value, __ATOMIC_RELEASE);
}

/// Wakes the processes that sleep on `word`.
void wake(uint32_t& word);

/// The pid of the recorder, if the mapping is of a session's memory or may be.
std::optional<uint32_t> recorder_behind(const Mapping& mapping);

/// Processes can write all of this memory, so nothing that is read from it is trusted as an index or a size.
/// It must be used by the thread that created it, since that thread's death tells the processes to run free.
class SharedMemory {
public:
  SharedMemory();
  ~SharedMemory();
  SharedMemory(const SharedMemory&) = delete;

  abi::Session& session() const { return *session_; }
  /// The low bits of the inode that /proc/PID/maps shows for the session.
  int id() const { return session_segment_.id; }
  bool is_session(const Mapping& mapping) const;
  /// The start of the next, which is the same in a forked child.
  const std::string& name() const { return name_; }
  /// The value for `abi::session_variable`.
  std::string address() const;

  /// Empty if all the memory is System V's.
  const Fd& file() const { return memfd_; }
  /// The same socket again, for a process that has yet to map the session, and so can't ask for that.
  SessionSocket listen_in_network_of(uint32_t tid) const { return {name_, socket_.key(), tid}; }
  /// Frees the contents of every slot, once the recording is over.
  void discard_slots() const;

  uint32_t slot_count() const { return static_cast<uint32_t>(slabs_.size()) * abi::slots_per_slab; }
  abi::Slot& slot(uint32_t number) const;
  uint32_t free_slots() const;
  /// Zeroes it, and offers it again.
  void release(uint32_t number);
  /// Fails with a message that names the limit.
  void add_slots();

  /// Whether any other process has the session attached.
  bool is_in_use() const;

  uint32_t doorbell() const { return load_acquire(session_->doorbell); }
  /// Returns at once if the doorbell no longer reads `seen`. It also lets in the processes at the socket.
  void sleep(uint32_t seen, std::chrono::milliseconds limit);
  /// Lets every process run on untraced.
  void end_session();

private:
  struct Unmap {
    size_t size;
    void operator()(void* address) const;
  };
  struct Segment {
    int id;
    std::unique_ptr<void, Unmap> address;
  };
  class RobustFutex;

  Segment create_segment(uint64_t offset, size_t size) const;
  static Segment create_system_v_segment(size_t size);
  void publish_time();
  void serve_sockets();

  std::string name_;
  uint64_t secret_;
  uint32_t slabs_in_file_;
  Fd memfd_; ///< Empty if all the memory is System V's.
  SessionSocket socket_;
  OtherNetworks other_networks_{name_, socket_.key()};
  Segment session_segment_;
  abi::Session* session_;
  std::vector<Segment> slabs_;
  std::unique_ptr<RobustFutex> robust_futex_;
};

} // namespace tracer::recorder
