// Plays the part of a traced process, on real shared memory, for tests of the recorder.
#pragma once

#include "recorder/modules/planner.h"

#include <filesystem>

namespace tracer::test {

/// Every process has /bin/true loaded, and time stands still unless a test moves it.
class FakeHost : public recorder::LocalHost {
public:
  static constexpr uint64_t load_address = 0x10000000;

  static std::string program_path() { return std::filesystem::canonical("/bin/true"); }

  uint64_t now() override { return time; }
  recorder::ClockReading read_clocks(abi::Clock /*kind*/) override { return {0, time}; }

  std::vector<recorder::Mapping> read_mappings(uint32_t /*pid*/) override {
    std::vector<recorder::Mapping> mappings(1);
    mappings[0].path = "/SYSV00000000";
    mappings[0].inode = memory().id();
    static const binary::ElfFile file(program_path());
    for (const binary::Segment& segment : file.segments()) {
      if (!segment.executable || !has_program) continue;
      const uint64_t start = load_address + segment.address;
      mappings.push_back(
          {{start, start + segment.file_size}, segment.file_offset, "", 1, false, true, false, file.path()});
    }
    return mappings;
  }

  std::string path_to_open(uint32_t /*pid*/, const recorder::Mapping& mapping) override {
    return mapping.path;
  }
  bool thread_exists(uint32_t /*pid*/, uint32_t tid) override { return tid != exited_thread; }
  std::optional<std::string> read_thread_name(uint32_t /*pid*/, uint32_t /*tid*/) override { return {}; }

  uint64_t time = 1'000'000'000;
  uint32_t exited_thread = 0;
  bool has_program = true;
};

inline void send(abi::Channel& channel, const abi::Message& message) {
  channel.messages[channel.sent++ % abi::Channel::message_capacity] = message;
}

class RingWriter {
public:
  explicit RingWriter(abi::Ring& ring) : ring_(ring) {}

  void put(uint64_t word) {
    ring_.words[cursor_ % abi::ring_words] = (word & ~uint64_t{1}) | abi::lap_of(cursor_);
    cursor_++;
  }
  void put(abi::EventKind kind, uint32_t edge, uint32_t sp = 0, uint64_t time = 0) {
    put(abi::Event::make(kind, edge, sp, time).word);
  }
  void put(abi::Notice notice, std::string_view data) {
    put_data(data);
    put(abi::EventKind::notice, static_cast<uint32_t>(notice));
  }

  void put_data(std::string_view bytes) {
    for (size_t offset = 0; offset < bytes.size(); offset += abi::bytes_per_data_word) {
      uint64_t piece = 0;
      const size_t size = bytes.copy(reinterpret_cast<char*>(&piece), abi::bytes_per_data_word, offset);
      put(abi::data_word(offset ? abi::EventKind::more_data : abi::EventKind::first_data, piece, size,
                         cursor_));
    }
  }

  void rebase(uint64_t time, uint64_t sp) {
    put(abi::Notice::time_base, {reinterpret_cast<const char*>(&time), sizeof time});
    put(abi::data_word(abi::EventKind::sp_base, sp / abi::sp_base_unit, 0, cursor_));
  }

private:
  abi::Ring& ring_;
  uint32_t cursor_ = abi::ring_words;
};

/// The recorder up to recorder/modules, which writes its trace into `bytes`.
struct FakeRecording {
  explicit FakeRecording(const recorder::PlanOptions& options = {}, const select::FilterOptions& filters = {})
      : selection(filters), planner(program(), options, host, selection, writer, omissions) {}

  static recorder::Program program() {
    recorder::Program program;
    program.path = FakeHost::program_path();
    return program;
  }

  FakeHost host;
  std::string bytes;
  trace::Writer writer{[this](std::string_view more) { bytes += more; }};
  trace::Omissions omissions{writer};
  select::Selection selection;
  recorder::Planner planner;
};

} // namespace tracer::test
