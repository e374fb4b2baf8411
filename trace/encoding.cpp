#include "trace/encoding.h"

#include <xxhash.h>

namespace tracer::trace {
namespace {

void put_fixed(std::string& out, size_t value, int bytes) {
  for (int i = 0; i < bytes; ++i) out.push_back(static_cast<char>(value >> (8 * i)));
}

} // namespace

uint32_t checksum(std::string_view bytes) {
  return static_cast<uint32_t>(XXH3_64bits(bytes.data(), bytes.size()));
}

uint32_t header_checksum(std::string_view fields, std::string_view summary) {
  return checksum(std::string(fields).append(summary));
}

std::string file_header(uint32_t version) {
  std::string header(format::magic);
  put_fixed(header, version, 4);
  put_fixed(header, checksum(header), 4);
  return header;
}

void put_block(std::string& out, format::BlockType type, std::string_view summary, std::string_view body) {
  const size_t start = out.size();
  out.append(format::block_marker);
  put_fixed(out, static_cast<uint16_t>(type), 2);
  put_fixed(out, summary.size(), 2);
  put_fixed(out, body.size(), 4);
  put_fixed(out, checksum(body), 4);
  put_fixed(out, header_checksum(std::string_view(out).substr(start), summary), 4);
  out.append(summary).append(body);
}

} // namespace tracer::trace
