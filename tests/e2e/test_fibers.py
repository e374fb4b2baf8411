"""Fibers that depend on the layout of the code. The hazards and the random programs have the others."""
import pytest

from harness.targets import AARCH64, ARMV7

STARTED_BY_A_RETURN = """
#include <unistd.h>
void start(void* top, void (*entry)(void));
__asm__(".text; start: %s");
static _Alignas(16) char stack[1 << 17];
void entry(void);
void inner(void) { start(stack + sizeof stack, entry); }
void before_entry(void) { inner(); }
void entry(void) { _exit(0); }
int main(void) { before_entry(); }
"""


@pytest.mark.parametrize("target, switch", [
    (AARCH64, "mov sp, x0; mov x30, x1; ret"), (ARMV7, "mov sp, r0; mov lr, r1; bx lr")],
    ids=["aarch64", "armv7"])
def test_the_function_before_a_fibers_entry_is_not_its_caller(tracer, target, switch):
    program = tracer.build_text("fiber.c", STARTED_BY_A_RETURN % switch, "cc -pg -falign-functions=4", target)
    tracer.record("--no-libcall", program)
    assert [call.name for call in tracer.replay("--no-event").only("inner").children] == ["entry"]
