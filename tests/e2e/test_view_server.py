"""`tracer view --serve`, without a browser."""
import http.client
import json
import time
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

from harness.paths import ROOT
from harness.process import TIME_LIMIT_S
from harness.viewed import served

SAMPLE = str(ROOT / "tests/data/format-1.data")


def get(address, path=None, method="GET", **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.hostname, parts.port, timeout=TIME_LIMIT_S)
    connection.request(method, path or address[address.index(parts.path, len("http://")):], headers=headers)
    response = connection.getresponse()
    return response.status, response.read().decode(), response.getheader("Location")


def eventually(find):
    deadline = time.monotonic() + TIME_LIMIT_S
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def ask(address, path, **fields):
    return eventually(lambda: json.loads(get(f"{address}{path}?{urlencode(fields)}")[1]))


def test_only_the_secret_address_on_the_loopback_answers(tracer):
    (tracer.folder / "private").write_text("not for the browser")
    with served(tracer, "-d", SAMPLE) as (address, _), served(tracer, "-d", SAMPLE) as (other, _):
        port, secret = urlsplit(address).port, urlsplit(address).path
        sockets = [line.split() for name in ("tcp", "tcp6") if (table := Path("/proc/net", name)).exists()
                   for line in table.read_text().splitlines()]
        assert [local for _, local, _, state, *_ in sockets
                if state == "0A" and local.endswith(f":{port:04X}")] == [f"0100007F:{port:04X}"]
        assert get(address)[0] == get(address, Host="localhost:8000")[0] == 200
        for host in "example.test", f"localhost.example.test:{port}", "":
            assert get(address, Host=host)[0] == 403
        for path in "/", "/status", secret[:-2] + "/status", urlsplit(other).path:
            assert get(address, path)[0] == 403
        for path in "private", "../private", f"..{tracer.folder}/private", "%2e%2e/private":
            assert get(address + path)[0] == 404
        for query in "", "from=2&to=1", "from=0&to=x", f"from=0&to={2**64 - 1}", "%":
            assert get(f"{address}stretch?{query}")[0] == 400
        assert get(address, method="POST")[0] >= 400
        assert ask(address, "status")["version"] == 1

        taken = tracer.run("view", "--serve", "-d", SAMPLE, "--port", str(port))
        assert taken.status != 0 and "choose another port" in taken.err


def test_the_browser_gets_a_ticket_that_works_once(tracer):
    (tracer.folder / "browser").write_text('echo "$1" >part; mv part opened')
    with served(tracer, "-d", SAMPLE, env={"BROWSER": "sh browser"}) as (address, _):
        eventually((tracer.folder / "opened").exists)
        ticket, secret = (tracer.folder / "opened").read_text().strip(), urlsplit(address).path
        assert secret.strip("/") not in ticket
        assert get(ticket) == (302, "", secret)
        assert get(ticket)[0] == 403


@pytest.mark.parametrize("options, complaint", [
    (["--serve", "-o", "page.html"], "writes no page"), (["--serve", "-d", "-"], "is a stream"),
    (["--port", "8000"], "add --serve"), (["--serve", "--port", "65536"], "over the limit"),
    (["--serve", "-d", SAMPLE, "--source-dir", "missing"], "cannot use missing"), (["--serve"], "no trace")])
def test_what_cannot_be_served_is_refused(tracer, options, complaint):
    result = tracer.run("view", *options)
    assert result.status != 0 and complaint in result.err and result.out == ""


def test_a_program_cannot_name_other_files_as_its_source(tracer, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    (tracer.folder / ".hidden").mkdir()
    files = {"plain": tracer.folder / "plain.c", "outside": elsewhere / "outside.c",
             "text": tracer.folder / "notes.txt", "hidden": tracer.folder / ".hidden/key.c"}
    for name, path in files.items():
        path.write_text(f"contents of {name}")
    (tracer.folder / "link.c").symlink_to(files["text"])
    (tracer.folder / "away").symlink_to(elsewhere)
    files |= {"link": tracer.folder / "link.c", "linked_folder": tracer.folder / "away/outside.c",
              "dots": tracer.folder / ".." / elsewhere.name / "outside.c"}
    text = "".join(f'#line 1 "{path}"\nvoid in_{name}(void) {{}}\n' for name, path in files.items())
    calls = "".join(f"in_{name}();" for name in files)
    tracer.record(tracer.build_text("names.c", f"{text}int main(void) {{ {calls} }}", "cc -g -pg"))

    def shown(*options):
        with served(tracer, *options) as (address, _):
            listings = {name: ask(address, "source", name=f"in_{name}", source="")["listings"][0]
                        for name in files}
        assert all(listing["lines"] or "isn't shown" in listing["problem"] for listing in listings.values())
        return {name: listing["lines"][0]["text"] for name, listing in listings.items() if listing["lines"]}

    assert shown() == {"plain": "contents of plain"}
    assert set(shown("--source-dir", str(elsewhere))) == {"plain", "outside", "linked_folder", "dots"}
