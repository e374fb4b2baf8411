#include "recorder/modules/answer.h"

#include <algorithm>

namespace tracer::recorder {
namespace {

/// Bounds the data of one order, and the span of code that is writable at one time.
constexpr size_t piece_size = 64 << 10;

size_t order_size(size_t data_size) { return sizeof(abi::Order) + (data_size + 7) / 8 * 8; }

} // namespace

void Answer::keep_together(size_t size) {
  if (pages_.empty() || pages_.back().size() + size > abi::Channel::answer_capacity) pages_.emplace_back();
}

void Answer::add(abi::OrderKind kind, binary::AddressRange range, Bytes data) {
  keep_together(order_size(data.size()));
  std::string& page = pages_.back();
  const size_t end = page.size() + order_size(data.size());
  const abi::Order order{kind, static_cast<uint32_t>(data.size()), range.begin, range.end};
  page.append(reinterpret_cast<const char*>(&order), sizeof order).append(as_text(data)).resize(end);
}

void Answer::add_sites(std::span<const abi::Site> sites) {
  while (!sites.empty()) {
    const auto piece = sites.first(std::min(sites.size(), piece_size / sizeof(abi::Site)));
    add(abi::OrderKind::add_sites, {}, {reinterpret_cast<const uint8_t*>(piece.data()), piece.size_bytes()});
    sites = sites.subspan(piece.size());
  }
}

void Answer::forget_module(binary::AddressRange addresses, binary::AddressRange area) {
  add(abi::OrderKind::forget, addresses);
  if (area.size() == 0) return;
  add(abi::OrderKind::forget, area);
  add(abi::OrderKind::unmap_area, area);
}

void Answer::fill_area(uint64_t address, std::vector<uint8_t> code, PatchJournal& journal) {
  for (size_t offset = 0; offset < code.size(); offset += piece_size) {
    const Bytes piece = Bytes(code).subspan(offset, std::min(code.size() - offset, piece_size));
    const binary::AddressRange range{address + offset, address + offset + piece.size()};
    keep_together(2 * order_size(0) + order_size(piece.size()));
    add(abi::OrderKind::open_code, range);
    add(abi::OrderKind::write_code, range, piece);
    add(abi::OrderKind::close_code, range);
  }
  journal.add_area(address, std::move(code));
}

void Answer::patch(std::vector<arch::CodeWrite> writes, PatchJournal& journal) {
  constexpr size_t most_at_once = 2048;
  // The pages between two writes are made executable too, so there mustn't be a whole page of data there.
  constexpr uint64_t widest_gap = 4096;
  for (std::span<const arch::CodeWrite> rest = writes; !rest.empty();) {
    size_t count = 1;
    while (count < std::min(rest.size(), most_at_once) &&
           rest[count].address - rest[count - 1].address < widest_gap &&
           rest[count].address + arch::max_write_size - rest.front().address <= abi::max_open_size)
      count++;
    const auto run = rest.first(count);
    const binary::AddressRange range{run.front().address, run.back().address + run.back().replacement.size()};
    keep_together(2 * order_size(0) + count * order_size(2 * arch::max_write_size));
    add(abi::OrderKind::open_code, range);
    for (const arch::CodeWrite& write : run) {
      std::vector<uint8_t> data = write.replacement;
      data.insert(data.end(), write.expected.begin(), write.expected.end());
      add(abi::OrderKind::write_code, {write.address, write.address + write.replacement.size()}, data);
    }
    add(abi::OrderKind::close_code, range);
    rest = rest.subspan(count);
  }
  journal.add_writes(std::move(writes));
}

std::string Answer::take_page() {
  if (pages_.empty()) return {};
  std::string page = std::move(pages_.front());
  pages_.pop_front();
  return page;
}

} // namespace tracer::recorder
