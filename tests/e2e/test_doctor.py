"""`doctor` names what is wrong, and nothing that isn't."""
import re
import shutil

import pytest

from harness import process
from harness.paths import BUILD
from harness.targets import ARMV7, TARGETS, X86_64
from harness.tracer import Tracer


def findings(result, section):
    """Lines such as "ok symbols its own", each with its cure."""
    text = result.out.partition(f"{section}\n")[2].partition("\n\n")[0]
    assert text, result.out + result.err
    return [" ".join(finding.split()) for finding in re.split(r"\n(?=  \w)", text)]


def has(lines, pattern):
    return any(re.match(pattern, line) for line in lines)


@pytest.mark.parametrize("source, how, target", [
    *(("core/dummy.c", "cc -g -pg", target) for target in TARGETS.values()),
    ("core/threads.cpp", "c++ -g -O2 -pg -pthread", X86_64), ("core/dummy.rs", "", X86_64)], ids=str)
def test_sound_program_has_no_complaints(tracer, target, source, how):
    program = tracer.build(source, how, target)
    lines = findings(tracer.run("doctor", program).check(), program)
    assert [line.split()[:2] for line in lines] == [
        ["ok", topic] for topic in ("start", "symbols", "instrumentation", "exits", "libraries")], lines


def test_machine(tracer):
    lines = findings(tracer.run("doctor").check(), "This machine (x86_64)")
    for pattern in ("ok runtime for x86_64", "ok emulator .*qemu-arm", "ok shared memory",
                    r"\w+ clock .* \d+ ns a reading",
                    r"\w+ schedule events"):
        assert has(lines, pattern), lines


@pytest.mark.release_only
def test_missing_runtime_and_emulator(tracer):
    shutil.copy(tracer.path, tracer.folder)
    shutil.copytree(BUILD / "lib/tracer/arm", tracer.folder / "lib/tracer/arm")
    result = Tracer(tracer.folder, tracer.folder / "tracer").run("doctor", env={"PATH": "/nowhere"})
    lines = findings(result, "This machine (x86_64)")
    assert result.status == 1
    assert has(lines, "broken runtime none for x86_64 cure: .*g\\+\\+-x86-64")
    assert has(lines, "limited runtime none for aarch64") and has(lines, "ok runtime for arm$")
    assert has(lines, "limited emulator none for arm.*cure: .*qemu-user")


def test_partly_instrumented_program_and_plain_library(tracer):
    process.run(["sh", "-ec", """
        echo 'int forgotten(void) { return 0; }' | gcc -g -xc -c -o plain.o -
        echo 'int inside(void) { return 0; }' | gcc -g -xc -shared -o libplain.so -
        echo 'int forgotten(), inside(); int main() { return forgotten() + inside(); }' >main.c
        gcc -g -pg -o partly main.c plain.o ./libplain.so"""], tracer.folder).check()
    result = tracer.run("doctor", "./partly").check()
    assert has(findings(result, "./partly"), "limited instrumentation only 1 of 2 .*: forgotten cure: .*-pg")
    assert has(findings(result, "./libplain.so"), r"limited instrumentation none.*cure: .*-P \.@libplain.so")


def test_programs_that_cannot_be_recorded(tracer):
    for how, pattern in (("cc", "broken instrumentation none.*cure: .*-pg"),
                         ("cc -pg -static -s", "broken start .*--with-syms")):
        result = tracer.run("doctor", tracer.build("core/dummy.c", how))
        assert result.status == 1 and has(findings(result, "dummy"), pattern)
    assert has(findings(tracer.run("doctor", "./none"), "./none"), "broken start .*no such program")


@pytest.mark.release_only
def test_stripped_arm_program_is_cured_by_its_copy(tracer):
    program = tracer.build("core/dummy.c", "cc -g -O2 -pg", ARMV7)
    process.run([ARMV7.tool("strip"), "-o", "stripped", program], tracer.folder).check()
    lines = findings(tracer.run("doctor", "./stripped"), "./stripped")
    assert has(lines, "limited symbols stripped.*--with-syms") and has(lines, "limited exits .*--with-syms")
    lines = findings(tracer.run("doctor", "--with-syms", program, "./stripped"), "./stripped")
    assert not has(lines, "limited"), lines


def test_board(tracer, sshd):
    program = tracer.build("core/dummy.c")
    result = tracer.run("doctor", *sshd.remote(), f":{program}").check()
    assert has(findings(result, "board"), "ok login x86_64")
    assert has(findings(result, "board"), "ok shared memory")
    assert has(findings(result, f":{program}"), "ok instrumentation 3 functions")

    result = tracer.run("doctor", *sshd.remote(), tracer.build("core/dummy.c", target=ARMV7))
    assert result.status == 1 and has(findings(result, "dummy"), "broken start .*is for arm")
    result = tracer.run("doctor", "--remote", "mock", "--ssh", "false")
    assert result.status == 1 and has(findings(result, "mock"), "broken login can't log in")
