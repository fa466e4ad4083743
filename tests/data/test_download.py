import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from pathlib import Path

import pytest

from metavqc.classification.data import catalogue, download
from metavqc.cli import main
from metavqc.cli.data import data
from metavqc.errors import UserError
from metavqc.layout import RAW

BREAST = "breastmnist.npz"


def content(file):
    return file.encode() * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        file = self.path.lstrip("/")
        self.server.requests.append(file)
        whole = content(file)
        status, body, length = self.server.answers.get(file, (200, whole, len(whole)))
        self.server.agents.add(self.headers["User-Agent"])
        if self.server.waits:
            self.send_response(429)
            self.send_header("Retry-After", self.server.waits.pop(0))
            return self.end_headers()
        self.send_response(status)
        if length is not None:
            self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """A loopback server that every address of the catalogue points to."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.requests, httpd.answers, httpd.agents, httpd.waits = [], {}, set(), []
        for name, published in catalogue.PUBLISHED.items():
            local = tuple(
                part._replace(
                    url=f"http://127.0.0.1:{httpd.server_port}/{part.file}",
                    md5=hashlib.md5(content(part.file)).hexdigest(),
                )
                for part in published.downloads
            )
            monkeypatch.setitem(catalogue.PUBLISHED, name, published._replace(downloads=local))
        threading.Thread(target=httpd.serve_forever, args=(0.005,), daemon=True).start()
        yield httpd
        httpd.shutdown()


def held():
    return {path.name: path.read_bytes() for path in RAW.glob("*")}


def folder_with(folder, *files):
    folder.mkdir(exist_ok=True)
    for file in files:
        (folder / file).write_bytes(content(file))
    return folder


def test_default_gets_the_eight_sets_once(server):
    data()
    data()
    assert all(catalogue.is_present(name, RAW) for name in catalogue.PAPER_SETS)
    assert len(server.requests) == 7 + 4
    assert held() == {file: content(file) for file in server.requests}


def test_names_and_destination_on_the_command_line(tmp_path, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["data", "Derma", "digits", "--to", "elsewhere"])
    assert stop.value.code == 0
    assert [path.name for path in (tmp_path / "elsewhere").iterdir()] == ["dermamnist.npz"]
    assert "embedded" in capsys.readouterr().out


def test_progress_reaches_the_total():
    seen = []

    @contextmanager
    def progress(label, total):
        yield lambda done: seen.append((label, done, total))

    download.fetch(catalogue.PUBLISHED["breastmnist"].downloads[0], RAW, progress)
    assert seen[-1] == (BREAST, len(content(BREAST)), len(content(BREAST)))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((503, b"busy", 4), "answered 503 Service Unavailable"),
        ((200, b"\n<!DOCTYPE html><p>Log in", None), "is an HTML page"),
        ((200, content(BREAST)[:500], len(content(BREAST))), "was cut off"),
        ((200, content(BREAST)[:500], None), "MD5 checksum .* cut off"),
        ((200, content("other"), None), "MD5 checksum"),
        ((200, bytes(2**18), 2**40), "far larger"),
    ],
    ids=["503", "html", "cut off", "cut off, no length", "checksum", "huge"],
)
def test_a_bad_answer_leaves_no_file_and_spares_the_other_sets(server, answer, message):
    server.answers[BREAST] = answer
    with pytest.raises(UserError, match=f"breastmnist: .*{message}"):
        data(["breast", "oct"])
    assert list(held()) == ["octmnist.npz"]


def test_downloads_name_us_and_wait_as_long_as_a_busy_server_asks(server, monkeypatch):
    slept = []
    monkeypatch.setattr(download.time, "sleep", slept.append)
    server.waits += ["7", "Sat, 01 Jan 2000 00:00:00 GMT"]
    data(["breast"])
    assert (slept, list(held())) == ([7, 0], [BREAST])
    assert server.agents == {f"metavqc/{version('metavqc')}"}


@pytest.mark.parametrize(("waits", "asked"), [(["3600"], 1), (["0"] * 9, 4)])
def test_a_server_that_stays_busy_is_left_alone(server, waits, asked):
    server.waits += waits
    with pytest.raises(UserError, match=r"answered 429 .* asks to wait"):
        data(["breast", "oct"])
    assert server.requests == [BREAST] * asked


def test_a_server_that_is_down(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(UserError, match=r"cannot download .*refused\n.*--from"):
        data(["breast"])
    assert not held()


def test_only_intact_files_of_the_medmnist_folder_are_reused(server, home):
    folder = folder_with(home / ".medmnist", BREAST)
    (folder / "octmnist.npz").write_bytes(b"half")
    data(["breast", "oct"])
    assert server.requests == ["octmnist.npz"]
    assert held() == {file: content(file) for file in (BREAST, "octmnist.npz")}


def test_from_copies_whole_sets_and_names_the_rest(server, home, capsys):
    folder_with(home / "mine", BREAST, "train-images-idx3-ubyte.gz")
    data(folder=Path("~/mine"))
    assert list(held()) == [BREAST]
    assert not server.requests
    out = capsys.readouterr().out
    for name in catalogue.PAPER_SETS:
        assert (f"`metavqc data {name}`" in out) == (name != "breastmnist")


def test_from_faults(server, tmp_path):
    with pytest.raises(UserError, match="takes a folder"):
        data(folder=tmp_path / "nowhere")
    with pytest.raises(UserError, match="does not hold"):
        data(folder=tmp_path)
    folder = folder_with(tmp_path / "mine", "chestmnist.npz")
    with pytest.raises(UserError, match="does not hold the files of octmnist"):
        data(["chest", "oct"], folder=folder)
    (folder / BREAST).write_bytes(b"other")
    with pytest.raises(UserError, match="MD5 checksum"):
        data(folder=folder)
    assert list(held()) == ["chestmnist.npz"]
    assert not server.requests


def test_a_different_file_of_the_same_name_is_not_overwritten():
    RAW.mkdir(parents=True)
    (RAW / BREAST).write_bytes(b"my own")
    with pytest.raises(UserError, match="move it away"):
        data(["breast"])
    assert held() == {BREAST: b"my own"}
