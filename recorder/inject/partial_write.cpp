#include "recorder/inject/partial_write.h"

#include "abi/injection.h"
#include "recorder/inject/interruptions.h"
#include "recorder/inject/system_calls.h"
#include "recorder/system/procfs.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

namespace tracer::recorder {
namespace {

using abi::WriteFrame;

bool is_send(uint64_t number, binary::Machine machine) {
  return number == system_call::send.number(machine) || number == system_call::sendto.number(machine);
}

bool is_write(uint64_t number, binary::Machine machine) {
  return number == system_call::write.number(machine) || number == system_call::writev.number(machine) ||
         is_send(number, machine);
}

/// A write to anything else is short for reasons of its own, such as a full disk.
bool is_blocking_stream(uint32_t tid, uint32_t descriptor) {
  const std::string path = fmt::format("/proc/{}/fd/{}", tid, descriptor);
  struct stat status = {};
  char link[16] = {};
  if (stat(path.c_str(), &status) != 0 || readlink(path.c_str(), link, sizeof link - 1) < 0) return false;
  const std::string_view name = link;
  const bool is_terminal = name.starts_with("/dev/tty") || name.starts_with("/dev/pts/");
  const std::string facts = try_read_file(fmt::format("/proc/{}/fdinfo/{}", tid, descriptor)).value_or("");
  constexpr std::string_view label = "flags:";
  const size_t flags = facts.find(label);
  return (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || is_terminal) &&
         flags != std::string::npos && !(std::strtoul(&facts[flags + label.size()], nullptr, 8) & O_NONBLOCK);
}

/// The arguments for the rest of a write.
struct RestOfWrite {
  uint64_t address;
  uint64_t count;
  std::string pieces; ///< For `writev`, which is given these in place of `address`.
};

/// `registers` are those of the short return. Nothing if all is written, or too many pieces are left.
std::optional<RestOfWrite> rest_of_write(const Registers& registers, uint64_t number,
                                         const ProcessMemory& memory) {
  const uint64_t address = registers.argument(1);
  const uint64_t count = registers.argument(2);
  auto done = static_cast<uint64_t>(registers.call_result());
  if (number != system_call::writev.number(registers.machine))
    return done < count ? std::optional(RestOfWrite{address + done, count - done, ""}) : std::nullopt;
  const uint32_t word_size = registers.word_size();
  const size_t piece_size = size_t{2} * word_size;
  const std::string pieces =
      memory.read_some(address, std::min<size_t>(static_cast<uint32_t>(count), UIO_MAXIOV) * piece_size);
  RestOfWrite rest{};
  for (size_t at = 0; at < pieces.size(); at += piece_size) {
    const uint64_t size = word_at(pieces, at + word_size, word_size);
    const uint64_t skipped = std::min(size, done);
    done -= skipped;
    if (skipped == size) continue;
    append_word(rest.pieces, word_at(pieces, at, word_size) + skipped, word_size);
    append_word(rest.pieces, size - skipped, word_size);
    rest.count++;
  }
  return rest.count && rest.count <= WriteFrame::most_pieces ? std::optional(rest) : std::nullopt;
}

uint64_t write_frame_size(const Registers& registers) {
  return uint64_t{WriteFrame::size} * registers.word_size();
}

/// For a thread that an earlier stop has sent to the finisher, and that is still at its system call.
bool take_back_from_finisher(StoppedThread& thread, const ProcessMemory& memory) {
  Registers registers = thread.registers.as_resumed();
  const RegisterLayout& layout = registers.layout();
  const uint32_t word_size = registers.word_size();
  const std::string frame = memory.read_some(registers.sp(), size_t{WriteFrame::pieces} * word_size);
  const auto field = [&](size_t index) { return word_at(frame, index * word_size, word_size); };
  const uint64_t finisher = field(WriteFrame::marked_finisher) ^ WriteFrame::mark;
  uint64_t number = registers.words[layout.call_number];
  int64_t more = 0;
  if (registers.pc() != finisher) {
    more = registers.call_result() == -EINTR ? 0 : registers.call_result();
    if (registers.pc() - registers.call_instruction_size() != finisher || more < 0 ||
        !has_just_made_call(registers, memory))
      return false;
    number = registers.last_call();
  }
  registers.jump_to(field(WriteFrame::return_address));
  registers.words[layout.sp] += write_frame_size(registers);
  registers.words[layout.call_arguments[1]] = field(WriteFrame::address);
  registers.words[layout.call_arguments[2]] = field(WriteFrame::count);
  registers.words[layout.call_result] = field(WriteFrame::done) + static_cast<uint64_t>(more);
  thread.registers = registers;
  thread.partial_write = {number, field(WriteFrame::descriptor), finisher};
  return true;
}

} // namespace

void notice_partial_write(StoppedThread& thread, const std::optional<SleepingCall>& before) try {
  const Registers& registers = thread.registers;
  const uint64_t number = registers.last_call();
  const bool may_be_at_write = is_write(number, registers.machine) ||
                               is_write(registers.words[registers.layout().call_number], registers.machine);
  if (!may_be_at_write || thread.stop.kind == ThreadStop::Kind::job_control) return;
  const ProcessMemory memory(thread.tid);
  if (take_back_from_finisher(thread, memory) || !is_write(number, registers.machine)) return;
  const bool never_waits = is_send(number, registers.machine) && registers.argument(3) & MSG_DONTWAIT;
  if (registers.call_result() <= 0 || never_waits || !registers.can_be_jumped_to() ||
      !rest_of_write(registers, number, memory) || !has_just_made_call(registers, memory))
    return;
  const std::optional<uint64_t> descriptor = first_argument(thread, memory, before);
  if (descriptor && is_blocking_stream(thread.tid, static_cast<uint32_t>(*descriptor)))
    thread.partial_write = {number, *descriptor};
} catch (const Error&) { // It has been killed.
}

void finish_partial_write(const StoppedThread& thread) try {
  if (!thread.partial_write || !thread.partial_write->finisher) return;
  const auto [number, descriptor, finisher] = *thread.partial_write;
  Registers registers = thread.registers;
  const RegisterLayout& layout = registers.layout();
  const uint32_t word_size = registers.word_size();
  const ProcessMemory memory(thread.tid);
  const std::optional<RestOfWrite> rest = rest_of_write(registers, number, memory);
  registers.give_to(thread.tid); // Its old frame is about to be overwritten.
  if (!rest || is_about_to_handle_signal(thread)) return;

  std::array<uint64_t, WriteFrame::pieces> fields{};
  fields[WriteFrame::return_address] = registers.pc() | registers.is_thumb();
  fields[WriteFrame::done] = registers.words[layout.call_result];
  fields[WriteFrame::address] = registers.argument(1);
  fields[WriteFrame::count] = registers.argument(2);
  fields[WriteFrame::descriptor] = descriptor;
  fields[WriteFrame::marked_finisher] = finisher ^ WriteFrame::mark;
  std::string frame;
  for (const uint64_t field : fields) append_word(frame, field, word_size);
  const uint64_t sp = registers.sp() - write_frame_size(registers);
  if (!memory.try_write(sp, frame + rest->pieces)) return;

  registers.jump_to(finisher);
  registers.words[layout.sp] = sp;
  registers.words[layout.call_number] = number;
  registers.words[layout.call_arguments[0]] = descriptor;
  registers.words[layout.call_arguments[1]] = rest->pieces.empty() ? rest->address : sp + frame.size();
  registers.words[layout.call_arguments[2]] = rest->count;
  registers.give_to(thread.tid);
} catch (const Error&) { // It has been killed.
}

} // namespace tracer::recorder
