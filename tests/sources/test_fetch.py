"""Every test talks to a server of its own on loopback."""

import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

import icurisk
from icurisk.errors import InputError, UsageError
from icurisk.sources import fetch as fetching

DEMO = "/mimic-iv-demo/2.2/"
TABLES = {"hosp/patients.csv.gz": b"patients", "icu/icustays.csv.gz": b"stays" * 50_000}


@pytest.fixture(autouse=True)
def server(monkeypatch):
    sums = "".join(f"{sha256(body).hexdigest()} {name}\n" for name, body in TABLES.items())
    files = {DEMO + name: body for name, body in TABLES.items()}
    state = SimpleNamespace(files=files | {DEMO + "SHA256SUMS.txt": sums.encode()})
    state.asked, state.cut = [], set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            if self.path not in state.files:
                self.send_error(404)
                return
            body = state.files[self.path]
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if self.path in state.cut else body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        state.address = f"http://127.0.0.1:{running.server_port}"
        monkeypatch.setattr(fetching, "PHYSIONET", state.address)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield state
        running.shutdown()


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_downloads_what_the_server_lists_and_only_once(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    icurisk.fetch("mimic-iv-demo")
    assert contents(tmp_path / "mimic-iv-demo") == TABLES
    server.asked.clear()
    assert "0 files downloaded and 2 already there" in repr(icurisk.fetch("mimic-iv-demo"))
    assert server.asked == [DEMO + "SHA256SUMS.txt"]


def test_a_mirror_stands_in_for_physionet(server, tmp_path):
    server.files = {f"/mirror{path}": body for path, body in server.files.items()}
    icurisk.fetch("mimic-iv-demo", to=tmp_path, mirror=f"{server.address}/mirror/")
    assert contents(tmp_path) == TABLES


def test_the_eicu_demo_comes_from_its_own_folder(server, tmp_path):
    server.files = {p.replace(DEMO, "/eicu-crd-demo/2.0.1/"): b for p, b in server.files.items()}
    assert "Pollard" in repr(icurisk.fetch("eicu-demo", to=tmp_path))
    assert contents(tmp_path) == TABLES


def test_the_challenge_is_held_to_pinned_checksums(server, tmp_path):
    server.files["/challenge-2012/1.0.0/set-a.tar.gz"] = b"<html>Please log in</html>"
    with pytest.raises(InputError, match=r"set-a\.tar\.gz: .* does not match its checksum"):
        icurisk.fetch("physionet2012", to=tmp_path / "data")
    assert server.asked == ["/challenge-2012/1.0.0/set-a.tar.gz"]
    assert list(tmp_path.iterdir()) == []


def test_a_broken_download_shows_no_table_and_resumes(server, tmp_path):
    server.cut.add(DEMO + "icu/icustays.csv.gz")
    with pytest.raises(
        InputError, match=r"icustays\.csv\.gz: the connection failed or was interrupted"
    ):
        icurisk.fetch("mimic-iv-demo", to=tmp_path)
    assert list(contents(tmp_path)) == [".downloading/hosp/patients.csv.gz"]
    server.cut.clear()
    icurisk.fetch("mimic-iv-demo", to=tmp_path)
    assert contents(tmp_path) == TABLES
    assert server.asked.count(DEMO + "hosp/patients.csv.gz") == 1


def test_a_missing_file_names_the_answer(tmp_path):
    with pytest.raises(InputError, match=r"SHA256SUMS\.txt: the server answered 404"):
        icurisk.fetch("mimic-iii-demo", to=tmp_path)


@pytest.mark.parametrize("line", ["", "<html>", "0" * 64 + " ../out.csv", "0" * 64 + " /out.csv"])
def test_a_list_that_is_no_list_or_leaves_the_folder_is_refused(server, tmp_path, line):
    server.files[DEMO + "SHA256SUMS.txt"] = line.encode()
    with pytest.raises(InputError, match="not a list of checksums"):
        icurisk.fetch("mimic-iv-demo", to=tmp_path / "data")
    assert list(tmp_path.iterdir()) == []


def test_a_different_file_of_the_same_name_is_kept(tmp_path):
    (tmp_path / "Outcomes-a.txt").write_text("mine")
    with pytest.raises(InputError, match="is not the official file"):
        icurisk.fetch("physionet2012", to=tmp_path)
    assert contents(tmp_path) == {"Outcomes-a.txt": b"mine"}


def test_wrong_names_and_places(tmp_path):
    with pytest.raises(UsageError, match="Did you mean 'physionet2012'"):
        icurisk.fetch("physionet")
    with pytest.raises(UsageError, match="not a web address"):
        icurisk.fetch("physionet2012", to=tmp_path / "a", mirror="no-scheme")
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        icurisk.fetch("mimic-iv-demo", to=tmp_path / "file")
    icurisk.simulate(stays=2, out=tmp_path / "simulated")
    with pytest.raises(UsageError, match="holds simulated data"):
        icurisk.fetch("physionet2012", to=tmp_path / "simulated")


def test_progress_reaches_the_end_in_steps(tmp_path, monkeypatch):
    from contextlib import nullcontext

    steps = []
    monkeypatch.setattr(fetching, "progress", lambda *_: nullcontext(steps.append))
    icurisk.fetch("mimic-iv-demo", to=tmp_path)
    assert sum(steps) == pytest.approx(len(TABLES))
    assert any(0 < step < 1 for step in steps)
