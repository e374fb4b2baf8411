#include "recorder/modules/patch_session.h"
#include "tests/unit/fake_runtime.h"

#include <doctest/doctest.h>

namespace tracer::recorder {
namespace {

using abi::OrderKind;
using PatchState = PatchSession::State;

/// The program's library calls need patches.
struct Handshake : test::FakeRecording {
  static constexpr uint64_t area = test::FakeHost::load_address - 0x100000;

  Handshake() {
    space.update(1, host.read_mappings(1));
    session.start_next_module({.hook = 0x5000});
  }

  std::vector<abi::Order> take_page() {
    const std::string page = answer.take_page();
    std::vector<abi::Order> orders;
    for (ByteReader in(as_bytes(page)); !in.at_end(); in.text((orders.back().size + 7) & ~7U))
      orders.push_back(in.read<abi::Order>());
    return orders;
  }

  AddressSpace space = planner.new_address_space();
  Answer answer;
  PatchSession session{planner, space, answer, omissions};
};

TEST_CASE_FIXTURE(Handshake,
                  "a module is patched once its area is mapped, and every write is in the journal") {
  CHECK(session.state() == PatchState::mapping);
  const std::vector<abi::Order> first = take_page();
  REQUIRE(first.size() == 1);
  CHECK(first[0].kind == OrderKind::map_area);

  session.take_report({area, 0});
  CHECK(session.state() == PatchState::writing);
  const std::vector<abi::Order> orders = take_page();
  CHECK(orders.at(0).kind == OrderKind::add_sites); // Before any thunk can run.
  size_t writes = 0;
  for (const abi::Order& order : orders) {
    if (order.kind != OrderKind::write_code || space.journal().area_at(order.begin)) continue;
    const arch::CodeWrite* write = space.journal().write_at(order.begin);
    REQUIRE(write);
    const Bytes original = space.modules()[0].module->file().bytes_at(
        order.begin - test::FakeHost::load_address, order.end - order.begin);
    CHECK(std::ranges::equal(write->expected, original));
    writes++;
  }
  CHECK(writes > 0);

  CHECK(session.expects_report());
  session.take_report({0, 2});
  CHECK(session.state() == PatchState::idle);
  CHECK(!session.expects_report());
  CHECK(omissions.totals().at(0).count == 2);
  CHECK(omissions.totals().at(0).subject == space.modules()[0].module->file_name());
}

TEST_CASE_FIXTURE(Handshake, "a module with no room for an area is left alone, and the trace says so") {
  take_page();
  session.take_report({0, 0});
  session.start_next_module({.hook = 0x5000});
  CHECK(answer.empty());
  CHECK(!session.expects_report());
  CHECK(omissions.totals().at(0).cause == "there is no free memory near it");
}

TEST_CASE_FIXTURE(Handshake, "nothing is written after a stop, or to a module that has gone") {
  take_page();
  SUBCASE("stopped") { session.stop(); }
  SUBCASE("gone") { space.update(1, {}); }
  session.take_report({area, 0});
  CHECK(answer.empty());
  CHECK(!session.expects_report());
}

TEST_CASE_FIXTURE(Handshake, "a forked child has the modules and patches of the time of the fork") {
  space.checkpoint(1);
  session.take_report({area, 0});
  space.checkpoint(2);
  space.update(1, {});
  space.checkpoint(5);
  CHECK(!space.journal().area_at(area));
  for (const uint32_t answers : {1, 4, 5}) {
    AddressSpace child = space;
    REQUIRE(child.rewind({.serial = 2, .parent_serial = 1, .edge_count = 1, .answer_count = answers}));
    CHECK(child.modules().size() == (answers < 5 ? 1 : 0));
    CHECK((child.journal().area_at(area) != nullptr) == (answers == 4));
  }
}

} // namespace
} // namespace tracer::recorder
