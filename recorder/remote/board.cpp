#include "recorder/remote/board.h"

#include <filesystem>

namespace tracer::recorder::remote {
namespace {

using binary::Machine;

/// The kinds of code that it may run, its own first.
std::vector<Machine> machines_of(const std::string& processor) {
  // The kernel names 32-bit ARM by its version and byte order, as in "armv7l".
  const bool is_arm = processor.starts_with("arm") && processor.ends_with('l');
  for (const Machine machine : binary::all_machines) {
    if (is_arm ? machine != Machine::arm : processor != machine_name(machine)) continue;
    const Machine second = describe(machine).also_runs;
    return second == Machine::other ? std::vector{machine} : std::vector{machine, second};
  }
  return {};
}

std::string relay_for(const std::string& host, const std::string& processor) {
  const std::vector<Machine> machines = machines_of(processor);
  if (machines.empty())
    fail("{} is a {} machine, and tracer knows only x86-64, ARM and AArch64", host, processor);
  for (const Machine machine : machines)
    if (std::string path = own_file(machine, "tracer-relay"); is_regular_file(path)) return path;
  fail("{} is a {} machine, and the relay for that, {}, is missing. Install the package {}, and build tracer "
       "again",
       host, processor, own_file(machines.front(), "tracer-relay"), compiler_package(machines.front()));
}

} // namespace

Board::Board(RemoteOptions options, const std::string& program)
    : options_(std::move(options)), link_(start_relay(program)) {
  try {
    tell(FrameKind::facts);
    const Frame reply = await_reply();
    ByteReader in = reply.reader();
    host_facts_ = take<HostFacts>(in);
    session_id_ = take<int32_t>(in);
  } catch (const LinkLost&) {
    fail("tracer's relay doesn't start on {} (status {}).{}", options_.host, ssh_.close(),
         facts_.processor.starts_with("armv6")
             ? " It needs a C library for ARMv6: build tracer with RELAY_CXX_arm set to the board's own g++"
             : " Check that its kernel has memfd_create");
  }
}

Link Board::start_relay(const std::string& program) {
  BoardShell shell(ssh_, options_);
  facts_ = shell.facts();
  std::vector<std::string> files{relay_for(options_.host, facts_.processor)};
  std::vector<Machine> machines = machines_of(facts_.processor);
  std::erase_if(machines,
                [](Machine machine) { return !is_regular_file(own_file(machine, "libmcount.so")); });
  for (const Machine machine : machines) files.push_back(own_file(machine, "libmcount.so"));
  if (!program.empty()) files.push_back(program);

  const std::vector<std::string> paths = shell.copy_and_run(files);
  for (size_t i = 0; i < machines.size(); i++) runtimes_[machines[i]] = paths[1 + i];
  for (size_t i = 0; i < files.size(); i++) originals_[paths[i]] = std::filesystem::canonical(files[i]);
  if (!program.empty()) program_path_ = paths.back();
  return {duplicate(ssh_.socket()), duplicate(ssh_.socket())};
}

std::string Board::runtime_path(Machine machine) const {
  const auto runtime = runtimes_.find(machine);
  return runtime == runtimes_.end() ? "" : runtime->second;
}

std::string Board::original_of(const std::string& path) const {
  const auto original = originals_.find(path);
  return original == originals_.end() ? "" : original->second;
}

void Board::disconnect(std::string_view cause) {
  log_out();
  throw LinkLost(fmt::format("the link to {} was lost: {}", options_.host, cause));
}

std::optional<Frame> Board::next_reply() {
  try {
    while (std::optional<Frame> frame = link_.receive())
      if (!streams_.take_frame(*frame)) return frame;
  } catch (const Error& error) {
    disconnect(error.what());
  }
  return std::nullopt;
}

Frame Board::await_reply() {
  constexpr uint64_t second = 1'000'000'000;
  constexpr uint64_t longest_silence = 30 * second;
  for (uint64_t silence = 0; silence < longest_silence;) {
    const uint64_t start = monotonic_now();
    if (link_.pump()) silence = 0;
    std::optional<Frame> reply = next_reply();
    streams_.pump();
    if (reply && reply->kind == FrameKind::reply) return std::move(*reply);
    if (reply) {
      ByteReader in = reply->reader();
      const auto message = take<std::string>(in);
      throw Error(fmt::format("on {}, {}", options_.host, message), take<int32_t>(in));
    }
    if (link_.is_closed()) disconnect("the connection was closed");

    std::vector<pollfd> waits;
    link_.add_waits(waits);
    streams_.add_waits(waits);
    poll(waits.data(), waits.size(), 1000);
    silence += std::min(monotonic_now() - start, second); // Any more, and it was we who were stopped.
  }
  disconnect(fmt::format("nothing has come for {} seconds", longest_silence / second));
}

} // namespace tracer::recorder::remote
