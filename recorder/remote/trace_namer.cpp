#include "recorder/remote/trace_namer.h"

#include "utils/disk_cache.h"
#include "utils/packing.h"

namespace tracer::recorder::remote {
namespace {

DiskCache symbol_cache() {
  constexpr uint64_t capacity = 256 << 20;
  return {DiskCache::usual_folder("names"), capacity};
}

std::shared_ptr<trace::Numbering> numbering_after(uint32_t runs) {
  auto numbering = std::make_shared<trace::Numbering>();
  numbering->runs = runs;
  return numbering;
}

} // namespace

void keep_symbols(uint64_t token, const Symbols& symbols) {
  symbol_cache().keep(std::to_string(token), pack(symbols));
}

std::optional<Symbols> find_symbols(uint64_t token) {
  const std::optional<std::string> packed = symbol_cache().find(std::to_string(token));
  return packed ? std::optional(unpack<Symbols>(*packed)) : std::nullopt;
}

TraceNamer::TraceNamer(const Symbols& symbols, const trace::Sink& sink, uint32_t earlier_runs)
    : symbols_(symbols), sink_(sink), writer_(sink, numbering_after(earlier_runs)) {}

void TraceNamer::add(std::string_view bytes) {
  blocks_.add(bytes, [this](const trace::BlockHeader& header, std::string_view block) {
    if (header.type == trace::format::BlockType::records) {
      trace::for_each_record(trace::unpack_records(block.substr(header.size())),
                             [this](uint64_t type, std::string_view fields) { take_record(type, fields); });
      return writer_.flush();
    }
    sink_(block);
    passed_bytes_ += block.size();
    has_calls_ |= header.type == trace::format::BlockType::chunk;
  });
}

void TraceNamer::take_record(uint64_t type, std::string_view fields) {
  using trace::format::Layout;
  if (type == Layout<trace::SessionEnd>::type) {
    end_ = trace::get_fields<trace::SessionEnd>(fields);
    return;
  }
  writer_.write_encoded(type, fields);
  if (type != Layout<trace::Function>::type) return;
  const auto function = trace::get_fields<trace::Function>(fields);
  const auto module = symbols_.find(function.module);
  if (function.kind != trace::FunctionKind::ordinary || module == symbols_.end()) return;
  if (const auto symbol = module->second.find(function.address); symbol != module->second.end())
    writer_.write(
        trace::FunctionName{.id = function.id, .symbol = symbol->second.name, .size = symbol->second.size});
}

void TraceNamer::finish(const std::vector<trace::Property>& properties) {
  for (const trace::Property& property : properties) writer_.write(property);
  end_ ? writer_.finish(*end_) : writer_.flush();
}

} // namespace tracer::recorder::remote
