#include "recorder/system/shared_memory.h"

#include "abi/version.h"
#include "recorder/system/clock.h"
#include "utils/error.h"
#include "utils/file.h"
#include "utils/units.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <random>

namespace tracer::recorder {
namespace {

constexpr std::string_view memfd_prefix = "/memfd:tracer-";
constexpr std::string_view system_v_prefix = "/SYSV";

/// Never zero. Unlike getrandom, this neither waits nor fails early in a board's boot.
uint64_t random_number() {
  std::random_device source("/dev/urandom");
  return std::uniform_int_distribution<uint64_t>(1)(source);
}

rlimit limit_on_file_size() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit;
}

uint32_t most_slabs_in_a_file() {
  const uint64_t size = std::max<uint64_t>(limit_on_file_size().rlim_max, abi::first_slab_offset);
  return static_cast<uint32_t>(
      std::min<uint64_t>((size - abi::first_slab_offset) / sizeof(abi::Slab), abi::max_slabs));
}

Fd create_memfd(const std::string& name, uint32_t slab_count) {
  Fd file(slab_count ? memfd_create(name.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING) : -1);
  // The soft limit is meant for the trace and the program's files, and this is only memory.
  const rlimit given = limit_on_file_size();
  const rlimit lifted{given.rlim_max, given.rlim_max};
  setrlimit(RLIMIT_FSIZE, &lifted);
  if (file && ftruncate(file.get(), static_cast<off_t>(abi::slab_offset(slab_count))) != 0) file.reset();
  setrlimit(RLIMIT_FSIZE, &given);
  // A process that cut it short would crash all the others.
  if (file) fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL);
  return file;
}

/// Giving pages back and faulting them in again would cost a short thread more than all its events. Events
/// and messages are written from the start of a slot on, and leave no long run of zeros.
bool clear_if_little_used(abi::Slot& slot) {
  constexpr size_t step = 1024;
  constexpr size_t most = 32 * step;
  constexpr uint8_t zeros[step] = {};
  for (size_t size = step; size <= most; size += step) {
    if (std::memcmp(slot.whole_pages + size, zeros, step) != 0) continue;
    std::memset(slot.whole_pages, 0, size);
    return true;
  }
  return false;
}

} // namespace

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

std::optional<uint32_t> recorder_behind(const Mapping& mapping) {
  if (mapping.path.starts_with(memfd_prefix))
    return std::strtoul(mapping.path.c_str() + memfd_prefix.size(), nullptr, 10);
  shmid_ds segment{};
  if (mapping.path.starts_with(system_v_prefix) &&
      shmctl(static_cast<int>(mapping.inode), IPC_STAT, &segment) == 0)
    return segment.shm_cpid;
  return std::nullopt;
}

void SharedMemory::Unmap::operator()(void* address) const { munmap(address, size); }

SharedMemory::Segment SharedMemory::create_segment(uint64_t offset, size_t size) const {
  if (!memfd_ || offset >= abi::slab_offset(slabs_in_file_)) return create_system_v_segment(size);
  struct stat status = {};
  void* address = MAP_FAILED;
  if (fstat(memfd_.get(), &status) == 0)
    address =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memfd_.get(), static_cast<off_t>(offset));
  if (address == MAP_FAILED)
    fail("shared memory is full: no room for {} more ({}). `ulimit -v` shows the limit on the address space",
         format_size(size), errno_text(errno));
  return {static_cast<int>(status.st_ino), {address, Unmap{size}}};
}

SharedMemory::Segment SharedMemory::create_system_v_segment(size_t size) {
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

  if (address != MAP_FAILED) return {id, {address, Unmap{size}}};
  if (error == ENOSYS)
    fail("this kernel has no System V shared memory, and a memfd can't be as large as needed. Lift `ulimit "
         "-f`");
  fail("shared memory is full: no room for {} more ({}). `ipcs -m` shows what uses it, and sysctl sets its "
       "limits, kernel.shmall, kernel.shmmax and kernel.shmmni",
       format_size(size), errno_text(error));
}

SharedMemory::SharedMemory()
    : name_(fmt::format("tracer-{}-{:x}", getpid(), random_number())), secret_(random_number()),
      slabs_in_file_(most_slabs_in_a_file()), memfd_(create_memfd(name_, slabs_in_file_)),
      socket_(name_, random_number()), session_segment_(create_segment(0, abi::first_slab_offset)),
      session_(static_cast<abi::Session*>(session_segment_.address.get())),
      robust_futex_(std::make_unique<RobustFutex>(session_->recorder_futex)) {
  session_->version = abi::version;
  session_->recorder_pid = getpid();
  session_->secret = secret_;
  session_->slabs_in_file = memfd_ ? slabs_in_file_ : 0;
  network_of(getpid()).copy(session_->network, sizeof session_->network - 1);
  publish_time();
  SharedMemory::add_slots();
}

SharedMemory::~SharedMemory() { end_session(); }

bool SharedMemory::is_session(const Mapping& mapping) const {
  return (mapping.path.starts_with(memfd_prefix) || mapping.path.starts_with(system_v_prefix)) &&
         static_cast<int>(mapping.inode) == id() && mapping.file_offset == 0;
}

std::string SharedMemory::address() const {
  const std::string place =
      memfd_ ? fmt::format("/proc/{}/fd/{}", getpid(), memfd_.get()) : std::to_string(id());
  const std::string start = fmt::format("{}:{}:", name_, place);
  const std::string end = fmt::format("{}:{:020}", session_->drops ? abi::drop_mark : "", socket_.key());
  // The size of the environment moves the stack, which --no-randomize-addr is to keep in one place.
  constexpr size_t size = 108;
  static_assert(size < abi::max_address_size);
  return fmt::format("{}{:0{}}{}", start, secret_, size - start.size() - end.size(), end);
}

abi::Slot& SharedMemory::slot(uint32_t number) const {
  return static_cast<abi::Slab*>(slabs_[number / abi::slots_per_slab].address.get())
      ->slots[number % abi::slots_per_slab];
}

uint32_t SharedMemory::free_slots() const {
  return static_cast<uint32_t>(std::count(session_->owners, session_->owners + slot_count(), 0U));
}

void SharedMemory::release(uint32_t number) {
  abi::Slot& freed = slot(number);
  const uint32_t owner = session_->owners[number];
  const bool has_holes = owner & abi::owner_is_process ? freed.channel.answers != 0
                                                       : owner & abi::owner_is_ring || freed.ring.serial != 0;
  if (has_holes || !clear_if_little_used(freed)) {
    // An emulator may report success and do nothing.
    freed.whole_pages[0] = 1;
    if (madvise(&freed, sizeof freed, MADV_REMOVE) != 0 || load_acquire(freed.whole_pages[0]))
      std::memset(freed.whole_pages, 0, sizeof freed);
  }
  store_release(session_->owners[number], 0U);
}

void SharedMemory::add_slots() {
  if (slabs_.size() == abi::max_slabs)
    fail("shared memory is full: it has room for {} threads and processes at a time",
         format_count(slot_count()));
  slabs_.push_back(create_segment(abi::slab_offset(static_cast<uint32_t>(slabs_.size())), sizeof(abi::Slab)));
  static_cast<abi::Slab*>(slabs_.back().address.get())->secret = secret_;
  session_->slab_ids[slabs_.size() - 1] = slabs_.back().id;
  store_release(session_->slab_count, static_cast<uint32_t>(slabs_.size()));
}

void SharedMemory::discard_slots() const {
  fallocate(memfd_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, abi::first_slab_offset,
            static_cast<off_t>(abi::slab_offset(abi::max_slabs)));
}

bool SharedMemory::is_in_use() const {
  if (memfd_) {
    // Each process's mapping holds a shared lock.
    const bool is_locked = flock(memfd_.get(), LOCK_EX | LOCK_NB) != 0;
    flock(memfd_.get(), LOCK_UN);
    return is_locked;
  }
  shmid_ds status{};
  return shmctl(id(), IPC_STAT, &status) == 0 && status.shm_nattch > 1;
}

void SharedMemory::sleep(uint32_t seen, std::chrono::milliseconds limit) {
  const long timeout[2] = {0, static_cast<long>(std::chrono::nanoseconds(limit).count())};
  __atomic_store_n(&session_->is_asleep, 1U, __ATOMIC_SEQ_CST);
  syscall(SYS_futex, &session_->doorbell, FUTEX_WAIT, seen, timeout);
  store_release(session_->is_asleep, 0U);
  publish_time();
  serve_sockets();
}

void SharedMemory::serve_sockets() {
  socket_.serve(memfd_);
  other_networks_.serve(memfd_);
  const uint32_t requests = load_acquire(session_->socket_requests);
  if (requests == session_->socket_answers) return;
  other_networks_.listen_where([this](const Mapping& mapping) { return is_session(mapping); });
  store_release(session_->socket_answers, requests);
  wake(session_->socket_answers);
}

void SharedMemory::publish_time() {
  __atomic_add_fetch(&session_->wakes, 1, __ATOMIC_SEQ_CST);
  session_->wake_time = system_now(session_->system_clock);
  __atomic_add_fetch(&session_->wakes, 1, __ATOMIC_SEQ_CST);
  if (__atomic_exchange_n(&session_->wants_time, 0U, __ATOMIC_SEQ_CST)) wake(session_->wakes);
}

void SharedMemory::end_session() {
  abi::set_gate_off(session_->gate, true);
  store_release(session_->has_ended, 1U);
}

} // namespace tracer::recorder
