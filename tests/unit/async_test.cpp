#include "analysis/async/source.h"
#include "analysis/calls.h"
#include "trace/chunk_encoder.h"
#include "trace/futures.h"
#include "trace/value_layout_writer.h"

#include <doctest/doctest.h>

#include <numeric>
#include <random>

namespace tracer::analysis {
namespace {

/// Writes polls as the recorder does, for a 32-bit program.
class PollScript {
public:
  enum : trace::FunctionId {
    plain,
    rust_poll,
    other_rust_poll,
    rust_drop,
    gcc_resume,
    clang_resume,
    destroy,
    gap
  };

  explicit PollScript(uint32_t thread_count) {
    const trace::ModuleId module = writer_.add_module("", "");
    for (const char* symbol :
         {"plain", "_RNCNvC1a1f0", "_RNCNvC1a1g0", "_RINvNtC4core3ptr13drop_in_placeNCNvC1a1f0E", "g.actor",
          "c.resume", "c.destroy"})
      writer_.write(trace::FunctionName{writer_.add_function(module, 0), symbol});
    writer_.add_pseudo_function(trace::PseudoKind::lost);
    constexpr uint8_t kept = abi::result_address_variable;
    layout_ = trace::ValueLayoutWriter(writer_).id_of(
        {4,
         {{abi::Source::general_registers, 4, abi::Step::future_mark, kept, 0},
          {abi::Source::pointee, 1, kept, 0, 16},
          {abi::Source::pointee, 4, kept, 0, 0}}});
    for (uint32_t tid = 1; tid <= thread_count; ++tid)
      threads.emplace_back(writer_, writer_.add_thread(tid, 1, 0, ""));
  }

  void attach(size_t thread, trace::format::Attachment kind, char address, char state, char word = 1) {
    const char bytes[] = {static_cast<char>(layout_), address, 0, 0, 0, 1, state, 4, word, 0, 0, 0};
    threads[thread].attach(kind, time, {bytes, sizeof bytes});
  }

  void poll(size_t thread, char from, char to) {
    threads[thread].enter(rust_poll, ++time);
    attach(thread, trace::format::argument_bytes, 8, from);
    attach(thread, trace::format::result_bytes, 8, to);
    threads[thread].leave(++time);
  }

  /// The polls of each future.
  std::vector<uint64_t> follow() {
    for (trace::ChunkEncoder& thread : threads) {
      while (!thread.open_calls().empty()) thread.leave(++time, trace::Ending::still_running);
      thread.flush();
    }
    writer_.finish({.time = time});
    TraceView view(follow_futures(trace::open_source_in_memory(bytes_, "script"), {}), {});
    Counter counter;
    walk_in_time_order(view, counter);
    CHECK(counter.depth == 0);
    return counter.polls;
  }

  std::vector<trace::ChunkEncoder> threads;
  uint64_t time = 0;

private:
  struct Counter {
    void enter(const Call&) { ++depth; }
    void leave(const Call&) { --depth; }
    void values(const Call&, trace::StoredValues stored) {
      if (const auto summary = trace::FutureSummary::decode(stored)) polls.push_back(summary->polls);
    }

    int depth = 0;
    std::vector<uint64_t> polls;
  };

  std::string bytes_;
  trace::Writer writer_{[this](std::string_view more) { bytes_ += more; }};
  uint32_t layout_ = 0;
};

} // namespace

TEST_CASE("a poll continues a future only in the state that it was left in") {
  PollScript script(2);
  script.poll(0, 0, 3);
  script.poll(1, 3, 4);
  script.poll(0, 0, 3); // Another has taken its place.
  script.poll(1, 4, 4); // Some polls are missing.
  script.poll(0, 4, 4);
  script.poll(0, 4, 1);
  CHECK(script.follow() == std::vector<uint64_t>{2, 1, 3});
}

TEST_CASE("a gap parts futures only if its thread polls any") {
  for (const bool polls : {false, true}) {
    PollScript script(2);
    script.poll(0, 0, 3);
    script.threads[1].enter(PollScript::gap, ++script.time);
    script.poll(0, 3, 3);
    script.poll(0, 3, 3);
    script.threads[1].leave(++script.time);
    script.poll(polls, 3, 1);
    CHECK(script.follow() == (polls ? std::vector<uint64_t>{1, 1, 1, 1} : std::vector<uint64_t>{4}));
  }
}

TEST_CASE("polls in any order count at most once") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::minstd_rand random(seed);
    const auto below = [&](unsigned limit) { return static_cast<char>(random() % limit); };
    PollScript script(3);
    script.poll(0, 0, 1);
    uint64_t entries = 1;
    for (int step = 0; step < 400; ++step) {
      const size_t thread = random() % 3;
      script.time += random() % 2;
      const bool is_entry = random() % 2;
      if (is_entry) script.threads[thread].enter(random() % (PollScript::gap + seed % 2), script.time);
      for (auto count = random() % 8; count > 0; count /= 7, entries += is_entry) // Seldom none, or two.
        script.attach(thread, is_entry ? trace::format::argument_bytes : trace::format::result_bytes,
                      below(4), below(5), below(8) > 0);
      if (!is_entry)
        script.threads[thread].leave(script.time,
                                     random() % 8 ? trace::Ending::returned : trace::Ending(below(5)));
    }
    const std::vector<uint64_t> polls = script.follow();
    CHECK(polls.size() > 10);
    CHECK(std::accumulate(polls.begin(), polls.end(), uint64_t{0}) <= entries);
  }
}

} // namespace tracer::analysis
