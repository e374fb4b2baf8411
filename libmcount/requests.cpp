// Marks, counters, on, off and snapshots: from the program through include/tracer.h, or from a signal.
#include "libmcount/requests.h"

#include "libmcount/edges.h"
#include "libmcount/events.h"
#include "libmcount/filter.h"
#include "libmcount/lifecycle.h"
#include "libmcount/ring_chain.h"
#include "libmcount/session.h"
#include "libmcount/triggers.h"

namespace tracer::runtime {
namespace {

using abi::Request;

void pass_on(Request request, const char* text, int64_t value, uintptr_t sp) {
  if (!prepare_process(Uninterrupted())) return;
  const bool is_annotation = request == Request::mark || request == Request::counter;
  if (is_annotation && is_off()) return;
  const FilterUpdate filter(address_of(__builtin_dwarf_cfa()));
  const bool switches_gate = session->is_switched_by_runtime;
  if (request == Request::off && switches_gate) abi::set_gate_off(session->gate, true);
  const Trigger trigger(switches_gate             ? 0
                        : request == Request::on  ? abi::SiteActions::trace_on
                        : request == Request::off ? abi::SiteActions::trace_off
                                                  : 0);

  struct {
    abi::RequestHeader header;
    char text[abi::max_request_text + abi::bytes_per_data_word];
  } message;
  message.header = {value, request};
  uint32_t length = 0;
  for (; text && length < abi::max_request_text && text[length]; length++)
    message.text[length] = text[length];
  append(is_annotation ? abi::Notice::annotation : abi::Notice::request, sp,
         {&message, uint32_t{sizeof message.header} + length});

  if (request == Request::on && switches_gate && !load(session->has_ended))
    abi::set_gate_off(session->gate, false);
  if (request == Request::snapshot || request == Request::finish) keep_for_snapshot();
  if (!is_annotation) ask_for_drain();
}

} // namespace

TRACER_EXPORT void tracer_request(int kind, const char* text, long long value) {
  if (kind <= static_cast<int>(Request::none) || kind > static_cast<int>(Request::snapshot)) return;
  const uintptr_t return_address = machine::without_signature(address_of(__builtin_return_address(0)));
  pass_on(static_cast<Request>(kind), text, value,
          sp_in_caller(return_address, address_of(__builtin_dwarf_cfa())));
}

void take_request_signal(int signal) { pass_on(session->signal_requests[signal], nullptr, 0, 0); }

} // namespace tracer::runtime
