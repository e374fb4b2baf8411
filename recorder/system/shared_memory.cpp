#include "recorder/system/shared_memory.h"

#include "abi/version.h"
#include "utils/error.h"
#include "utils/file.h"
#include "utils/units.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>

namespace tracer::recorder {

/// Has the kernel mark a word when this thread dies, even by SIGKILL and before it is reaped.
class SharedMemory::RobustFutex {
public:
  explicit RobustFutex(uint32_t& word) {
    word = static_cast<uint32_t>(syscall(SYS_gettid));
    head_.list.next = &entry_;
    head_.futex_offset = reinterpret_cast<char*>(&word) - reinterpret_cast<char*>(&entry_);
    entry_.next = &head_.list;
    size_t size = 0;
    syscall(SYS_get_robust_list, 0, &previous_, &size);
    syscall(SYS_set_robust_list, &head_, sizeof head_);
  }
  ~RobustFutex() { syscall(SYS_set_robust_list, previous_, sizeof head_); }
  RobustFutex(const RobustFutex&) = delete;

private:
  robust_list_head head_{};
  robust_list entry_{};
  robust_list_head* previous_ = nullptr;
};

void wake(uint32_t& word) { syscall(SYS_futex, &word, FUTEX_WAKE, INT32_MAX); }

void SharedMemory::Detach::operator()(void* address) const { shmdt(address); }

SharedMemory::Segment SharedMemory::create_segment(size_t size) {
  // A signal that ended us before the segment is marked for removal would leave it behind.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const int id = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
  void* address = id < 0 ? MAP_FAILED : shmat(id, nullptr, 0);
  const int error = errno;
  if (id >= 0) shmctl(id, IPC_RMID, nullptr);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);

  if (address != MAP_FAILED) return {id, std::unique_ptr<void, Detach>(address)};
  if (error == ENOSYS) fail("this kernel has no System V shared memory. Use one built with CONFIG_SYSVIPC");
  fail("shared memory is full: no room for {} more ({}). `ipcs -m` shows what uses it, and sysctl sets its "
       "limits, kernel.shmall, kernel.shmmax and kernel.shmmni",
       format_size(size), errno_text(error));
}

SharedMemory::SharedMemory()
    : session_segment_(create_segment(sizeof(abi::Session))),
      session_(static_cast<abi::Session*>(session_segment_.address.get())),
      robust_futex_(std::make_unique<RobustFutex>(session_->recorder_futex)) {
  session_->version = abi::version;
  session_->recorder_pid = getpid();
  if (getrandom(&session_->secret, sizeof session_->secret, GRND_NONBLOCK) < 0)
    session_->secret = std::chrono::steady_clock::now().time_since_epoch().count();
  SharedMemory::add_slots();
}

SharedMemory::~SharedMemory() { end_session(); }

std::string SharedMemory::address() const { return fmt::format("{}:{}", id(), session_->secret); }

abi::Slot& SharedMemory::slot(uint32_t number) const {
  return static_cast<abi::Slot*>(
      slabs_[number / abi::slots_per_slab].address.get())[number % abi::slots_per_slab];
}

uint32_t SharedMemory::free_slots() const {
  return static_cast<uint32_t>(std::count(session_->owners, session_->owners + slot_count(), 0U));
}

void SharedMemory::release(uint32_t number) {
  abi::Slot& freed = slot(number);
  // An emulator may report success and do nothing. A slot that was used has a count in its first word.
  if (madvise(&freed, sizeof freed, MADV_REMOVE) != 0 || load_acquire(freed.ring.read) != 0)
    std::memset(&freed, 0, sizeof freed);
  store_release(session_->owners[number], 0U);
}

void SharedMemory::add_slots() {
  if (slabs_.size() == abi::max_slabs)
    fail("shared memory is full: it has room for {} threads and processes at a time",
         format_count(slot_count()));
  slabs_.push_back(create_segment(sizeof(abi::Slot) * abi::slots_per_slab));
  session_->slab_ids[slabs_.size() - 1] = slabs_.back().id;
  store_release(session_->slab_count, static_cast<uint32_t>(slabs_.size()));
}

bool SharedMemory::is_in_use() const {
  shmid_ds status{};
  return shmctl(id(), IPC_STAT, &status) == 0 && status.shm_nattch > 1;
}

void SharedMemory::sleep(uint32_t seen, std::chrono::milliseconds limit) {
  const long timeout[2] = {0, static_cast<long>(std::chrono::nanoseconds(limit).count())};
  __atomic_store_n(&session_->is_asleep, 1U, __ATOMIC_SEQ_CST);
  syscall(SYS_futex, &session_->doorbell, FUTEX_WAIT, seen, timeout);
  store_release(session_->is_asleep, 0U);
}

void SharedMemory::end_session() {
  store_release(session_->is_off, 1U);
  store_release(session_->has_ended, 1U);
}

} // namespace tracer::recorder
