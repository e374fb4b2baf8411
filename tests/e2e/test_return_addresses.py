"""The recipe for each hook site, against the call frame information that the compiler wrote for it."""
import re
import shutil
from dataclasses import dataclass

import pytest

from harness.compile import build, build_text
from harness.paths import BUILD, PROGRAMS
from harness.process import run
from harness.targets import AARCH64, ARMV7, THUMB, X86_64

pytestmark = pytest.mark.release_only

ENTRY_ONLY, KEY_A, KEY_B = 1, 8, 16
PROLOGUES = PROGRAMS / "core/prologues.c"
DRAP = PROGRAMS / "hazards/drap.c"
REGISTERS = {"rbp": 6, "rsp": 7, "sp": 31}


@dataclass(frozen=True)
class Site:
    address: int
    function: int
    base: int
    slot: int
    top: int
    flags: int
    reason: str


def hook_sites(program):
    lines = run([BUILD / "inspect", "sites", program], program.parent).check().out.splitlines()
    return [Site(*map(int, line.split()[:6]), line.split(" ", 6)[6]) for line in lines]


def hook_calls(program, target):
    """Where each call of a hook returns to, according to objdump."""
    listing = run([target.tool("objdump"), "-d", program], program.parent).check().out
    return [int(address, 16) for address in
            re.findall(r"\t(?:call|blx?)\s.*<\w*(?:mcount|fentry)\w*[@$].*\n *(\w+):", listing)]


def frame_rules(program, target):
    """For each function's start, the rows of its table: address, rule for the frame, rule for the return."""
    # A warning about gold's .eh_frame_hdr makes the status 1.
    table = run([target.tool("readelf"), "--debug-dump=frames-interp", program], program.parent).out
    rules = {}
    for start, body in re.findall(r"FDE .* pc=(\w+)\.\..*\n((?:.+\n)*)", table):
        header, *rows = [line.split() for line in re.sub(r" \(\w+\)", "", body).splitlines()] or [[]]
        rules[int(start, 16)] = [
            (int(row[0], 16), row[1], dict(zip(header, row)).get("ra", "u")) for row in rows]
    return rules


def assert_agrees(site, rows, target):
    initial = (0, "rsp+8", "c-8") if target == X86_64 else (0, "r13+0", "u")
    rows = [row for row in [initial, *rows] if row[0] < site.address]
    _, frame, saved = rows[-1]
    # No table describes ARM's `push {lr}` for the hook.
    assert site.slot == (0 if saved == "u" else site.top + int(saved[1:])), site
    if found := re.fullmatch(r"(\w+)\+(\d+)", frame):
        base = REGISTERS.get(found[1]) or int(found[1][1:])
        if base == site.base:
            assert site.top - int(found[2]) in undescribed_pushes(site, target), site


def undescribed_pushes(site, target):
    """gcc also pushes a nested function's static chain around the hook, without a word in the table."""
    if target == X86_64:
        return (0, 8) if site.base == 7 and site.slot == 8 else (0,)
    return (4, 8) if site.base == 13 else (0,)


EVERYWHERE = ["cc -O0", "cc -O2", "cc -Os", "cc -O2 -fstack-clash-protection -fstack-protector-all",
              "clang -O0", "clang -O2"]
BUILDS = [(target, PROLOGUES, how) for target in (X86_64, ARMV7, THUMB, AARCH64) for how in EVERYWHERE] + [
    (X86_64, PROLOGUES, "cc -O2 -mfentry -fcf-protection"),
    (X86_64, PROLOGUES, "cc -O2 -fno-pie -no-pie -fuse-ld=mold"),
    (X86_64, PROLOGUES, "clang -O2 -mfentry -fuse-ld=lld"),
    (X86_64, DRAP, "cc -O2"),
    (ARMV7, PROLOGUES, "cc -O2 -mcpu=cortex-a15 -mfpu=neon-vfpv4"),
    (ARMV7, PROLOGUES, "cc -O2 -march=armv6 -mfpu=vfp -fuse-ld=gold"),
    (THUMB, PROLOGUES, "cc -O2 -mcpu=cortex-a15 -mfpu=neon-vfpv4"),
    (THUMB, PROLOGUES, "clang -Os"),
    # In a PIE, objdump gives the wrong names to lld's PLT entries for BTI.
    (AARCH64, PROLOGUES, "clang -O2 -mbranch-protection=standard -fuse-ld=lld -fno-pie -no-pie"),
]


@pytest.mark.parametrize("target, source, how", BUILDS, ids=lambda value: getattr(value, "name", value))
def test_recipes_agree_with_the_compiler(target, source, how, tmp_path):
    program = build(source, tmp_path, f"{how} -g -pg", target)
    sites = hook_sites(program)
    assert [site.address for site in sites] == hook_calls(program, target) != []
    rules = frame_rules(program, target)
    for site in sites:
        assert not site.flags & ENTRY_ONLY, site
        assert_agrees(site, rules[site.function], target)


def stripped_sites(program, target, *options):
    copy = shutil.copy(program, program.with_suffix(".stripped"))
    run([target.tool("strip"), *options, copy], program.parent).check()
    return hook_sites(copy)


@pytest.mark.parametrize("how", ["cc -O0", "cc -O2", "clang -O0", "clang -O2", "clang -O2 -fuse-ld=lld"])
@pytest.mark.parametrize("options", [(), ("-R", ".eh_frame", "-R", ".ARM.exidx")], ids=["tables", "bare"])
def test_stripping_changes_no_slot(target, how, options, tmp_path):
    program = build(PROLOGUES, tmp_path, f"{how} -g -pg", target)
    assert len(hook_sites(program)) == 18
    for whole, stripped in zip(hook_sites(program), stripped_sites(program, target, *options), strict=True):
        if stripped.flags & ENTRY_ONLY:
            assert target in (ARMV7, THUMB) and how.startswith("cc") and "stripped" in stripped.reason
        else:
            assert (stripped.base, stripped.slot, stripped.flags) == (whole.base, whole.slot, whole.flags)
            assert stripped.slot < stripped.top <= whole.top


def test_a_copied_return_address_is_not_taken_for_the_real_one(tmp_path):
    program = build(DRAP, tmp_path, "cc -O2 -g -pg")
    realigned = {site.address: (site.slot, site.top) for site in hook_sites(program) if site.base in (10, 13)}
    assert list(realigned.values()) == [(-8, 0)] * 4
    guessed = stripped_sites(program, X86_64, "-R", ".eh_frame")
    assert {site.address for site in guessed if site.flags & ENTRY_ONLY} == set(realigned)


@pytest.mark.parametrize("how, key", [("cc -mbranch-protection=standard", KEY_A),
                                      ("clang -march=armv8.3-a -mbranch-protection=pac-ret+b-key", KEY_B)])
def test_signed_return_addresses_name_their_key(how, key, tmp_path):
    program = build(PROLOGUES, tmp_path, f"{how} -O2 -pg", AARCH64)
    sites = hook_sites(program) + stripped_sites(program, AARCH64, "-R", ".eh_frame")
    assert {site.flags for site in sites} == {key}


def test_the_frame_is_followed_through_a_probing_loop(tmp_path):
    text = "int main(int n) { volatile char big[1 << 20]; big[n] = 0; return big[1]; }"
    program = build_text("probe.c", text, tmp_path, "cc -O2 -pg -fstack-clash-protection", AARCH64)
    [site] = hook_sites(program)
    assert site.flags == 0 and site.top > 1 << 20
    assert_agrees(site, frame_rules(program, AARCH64)[site.function], AARCH64)


def test_a_shadow_call_stack_is_left_alone(tmp_path):
    how = "cc -O2 -pg -fsanitize=shadow-call-stack -ffixed-x18 -fno-exceptions"
    [site] = hook_sites(build_text("shadow.c", "int main(void) { return 0; }", tmp_path, how, AARCH64))
    assert (site.flags, site.reason) == (ENTRY_ONLY, "its return address is not kept on the stack")


def test_function_that_keeps_its_return_address_still_has_its_callees(tracer):
    program = tracer.build("hazards/who_called.c", "cc -O0 -pg -rdynamic -L. -lplain -Wl,-rpath,$ORIGIN",
                           libraries=["plain -O2 -DLIBRARY"])
    assert "it reads its own return address" in tracer.record("--no-libcall", program).err
    expected = "first(leaf:exit unknown name_of with_frame:exit unknown(name_of) name_of name_of)"
    assert [call.shape() for call in tracer.replay("--no-event").find("first")] == [expected] * 3


@pytest.mark.parametrize("optimisation", ["-Os", "-O2"])
def test_a_return_address_that_is_read_behind_the_stack_protector_is_real(tracer, target, optimisation):
    program = tracer.build_text("guarded.c", """
        __attribute__((noipa)) void* who_called(void) { return __builtin_return_address(0); }
        extern const char __executable_start[], etext[];
        int main(void) {
          const char* caller = who_called();
          return caller < __executable_start || caller >= etext;
        }""", f"cc {optimisation} -fstack-protector-all", target)
    tracer.record("-P", ".", program)
    assert tracer.replay().only("who_called").ending == "exit unknown"


def test_spreading_the_carry_over_the_link_register_does_not_read_it(tracer):
    program = tracer.build_text("carry.c", """
        int spread(void);
        __asm__(".text; .arm; .type spread, %function; spread: push {lr}; cmp r0, r0; sbc lr, lr, lr;"
                "mov r0, lr; pop {pc}; .size spread, . - spread");
        int main(void) { return spread(); }""", "cc -O2", ARMV7)
    tracer.record("-P", "spread", program)
    assert tracer.replay().only("spread").ending == ""
