// Values that a trace holds as bytes, under sound and unsound descriptions.
#include "tests/unit/scripted_trace.h"
#include "trace/value_layout_writer.h"
#include "trace/value_text.h"

#include <doctest/doctest.h>

#include <ostream>

namespace tracer::test {
namespace {

using namespace std::string_literals;
using values::Type;

const Type& one_byte = values::scalar_type(Type::unsigned_integer, 1);

/// Of a value in the first register. `attachment` starts with the layout's id, which is zero.
std::string value_text(const Type& type, const std::string& attachment = "\0\7\11\0\0\0\0\0\0"s) {
  values::Value value{&type};
  value.put(0, {values::Place::general}, 8);
  ScriptedTrace trace;
  trace::ValueLayoutWriter(trace.writer())
      .id_of({8, {{abi::Source::general_registers, 8, 0, 0, 0}}, {value}});
  const analysis::TraceView view = view_of(trace);
  return std::string(trace::ValueText(view.catalog()).of({trace::format::argument_bytes, attachment}));
}

TEST_CASE("a value is read by the trace's own description") {
  const Type pair{.kind = Type::record, .size = 2, .members = {{"x", &one_byte}, {"y", &one_byte, 1}}};
  CHECK(value_text(pair) == "{x: 7, y: 9}");
  CHECK(value_text(pair, "\0\7"s) == "{x: 7, y: ?}");
  CHECK(value_text(pair, "\1\7\11"s) == "?");
  CHECK(value_text(pair, "\x80") == "?");
}

TEST_CASE("a function pointer has the name that its attachment gives") {
  const Type& pointer = values::scalar_type(Type::function_pointer, 8);
  CHECK(value_text(pointer, "\0\7\0\0\0\0\0\0\0\6\1f\7\1g"s) == "&g");
  CHECK(value_text(pointer, "\0\7\0\0\0\0\0\0\0\6\1f"s) == "0x7");
}

TEST_CASE("a type that makes no sense reads as unavailable") {
  const Type types[] = {{.kind = Type::signed_integer, .size = 0},
                        {.kind = Type::signed_integer, .size = 9},
                        {.kind = Type::enumeration, .size = 4},
                        {.kind = Type::string_reference, .size = 8, .element = &one_byte},
                        {.kind = Type::record, .size = 2, .members = {{"x", &one_byte, UINT32_MAX}}},
                        {.kind = Type::record, .size = 8, .string = values::CountedString{UINT32_MAX, 0}},
                        {.kind = Type::Kind{200}, .size = 8}};
  for (const Type& type : types) CHECK(value_text(type) == "?");
}

TEST_CASE("types that double at each level can't take for ever to print") {
  std::deque<Type> levels{one_byte};
  while (levels.size() < 23)
    levels.push_back(
        {.kind = Type::overlay, .size = 1, .members = {{"", &levels.back()}, {"", &levels.back()}}});
  CHECK(value_text(levels[2]) == "{{7, 7}, {7, 7}}");
  CHECK(value_text(levels[21]).size() == 65536);
  CHECK(value_text(levels[22]) == "?");
}

} // namespace
} // namespace tracer::test
