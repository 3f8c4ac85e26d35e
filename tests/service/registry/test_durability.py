import contextlib
import errno
import os
import shutil
import time

import httpx
import pytest

from service.errors import explained
from service.registry.entries import with_checksum
from tests.servers import Server, answers, train, wait_until
from tests.service.helpers import assert_scores_tiny, fit_request, refusal

# For each change: the versions that the name starts with, the request, and the (versions, live) that it leaves.
CHANGES = {
    "train": (1, lambda name: ("POST", "/train", fit_request(name)), ([1, 2], 2)),
    "first-train": (0, lambda name: ("POST", "/train", fit_request(name)), ([1], 1)),
    "promote": (2, lambda name: ("PUT", f"/models/{name}/live", {"version": 1}), ([1, 2], 1)),
    "delete": (2, lambda name: ("DELETE", f"/models/{name}@1", None), ([2], 2)),
}


def standing(client, name):
    """The versions and the live one, each of which must score."""
    listed = client.get(f"/models/{name}/versions")
    if listed.status_code == 404:
        return [], None
    versions = listed.json()["versions"]
    for ref in (name, *(f"{name}@{each['version']}" for each in versions)):
        assert_scores_tiny(client, ref)
    (live,) = (each["version"] for each in versions if each["live"])
    return [each["version"] for each in versions], live


def files(server, pattern):
    return sorted(server.settings["registry"].glob(pattern))


def age(paths, seconds):
    for path in paths:
        os.utime(path, (time.time() - seconds,) * 2)


def interrupt_every_step(server, how, change):
    """Each name tried, with what it was left as; and the kinds of step that were hit."""
    count, request, after = CHANGES[change]
    client, before, left, kinds = server.client, (list(range(1, count + 1)), count or None), {}, set()
    for step in range(50):
        name, answer = f"{change}-{step}", None
        if count:  # Copying spares a fit, for which each restarted server would have to start a child.
            copy_model(server, f"seed{count}", name)
        method, path, body = request(name)
        with server.faults.at_step(how, step) as hit, contextlib.suppress(httpx.TransportError):
            answer = client.request(method, path, json=body)
        wait_until(lambda: answers(f"{server.url}/health"), 90)
        left[name] = standing(client, name)
        if not hit:
            assert answer.is_success and left[name] == after
            return left, kinds
        kinds.add(hit[0])
        assert left[name] in (before, after), hit
        if how == "full":
            assert refusal(answer) == (507, "storage_full"), hit
        elif answer is not None:
            assert (refusal(answer), left[name]) == ((503, "process_died"), before)
    raise AssertionError("The write never ends.")


def copy_model(server, old, name):
    shutil.copytree(*(server.settings["registry"] / "models" / each for each in (old, name)))
    for entry in files(server, f"models/{name}/log/*"):
        entry.write_bytes(with_checksum(entry.read_bytes().splitlines()[0].replace(old.encode(), name.encode())))


@pytest.mark.parametrize(
    ("how", "changes"), [("kill", ["train", "promote", "delete"]), ("full", list(CHANGES))], ids=["kill", "full"]
)
def test_a_write_interrupted_at_any_step_is_whole_or_absent(start_faulty, start_server, how, changes):
    server, left = start_faulty("restart", drift=False), {}
    for name in ("seed1", "seed2", "seed2"):
        train(server.client, name)
    for change in changes:
        outcomes, kinds = interrupt_every_step(server, how, change)
        assert kinds >= {"open", "write", "fsync", "link"}
        left |= outcomes
    for name, (versions, _) in left.items():
        if "train" in name:
            assert train(server.client, name)["version"] == len(versions) + 1
            left[name] = [*versions, len(versions) + 1], len(versions) + 1
    server.stop()

    needed = 3 + sum(len(versions) for versions, _ in left.values())
    assert how == "full" or (files(server, "tmp/*") and len(files(server, "models/*/files/*")) > needed)
    age(files(server, "**/*"), 2 * 3_600)
    client = start_server().client
    wait_until(lambda: len(files(server, "models/*/files/*")) - len(files(server, "models/*/unclaimed/*")) == needed)
    assert not files(server, "tmp/*")
    assert {name: standing(client, name) for name in left} == left


DAMAGE = {
    "flipped": lambda path: path.write_bytes(path.read_bytes()[:40] + b"\xff" + path.read_bytes()[41:]),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:100]),
    "emptied": lambda path: path.write_bytes(b""),
    "removed": lambda path: path.unlink(),
}


@pytest.fixture(scope="module")
def restored(tmp_path_factory):
    """A server on a copy of a registry. Each name has three versions, and is damaged as it says."""
    second_files = {}
    with Server(tmp_path_factory.mktemp("original")) as original:
        for name in [
            "whole",
            "last-entry",
            "newer",
            *(f"{part}-{kind}" for part in ("file", "entry") for kind in DAMAGE),
        ]:
            train(original.client, name)
            first = files(original, f"models/{name}/files/*")
            train(original.client, name)
            (second_files[name],) = {*files(original, f"models/{name}/files/*")} - {*first}
            train(original.client, name)
    for kind, damage in DAMAGE.items():
        damage(second_files[f"file-{kind}"])
        damage(files(original, f"models/entry-{kind}/log/*")[1])
    DAMAGE["flipped"](files(original, "models/last-entry/log/*")[2])
    files(original, "models/newer/log/*")[2].write_bytes(with_checksum(b'{"format": 99}'))
    copy = Server(tmp_path_factory.mktemp("restored"))
    shutil.copytree(original.settings["registry"], copy.settings["registry"])
    for folder in ("tmp", "jobs"):
        (copy.settings["registry"] / folder).mkdir(exist_ok=True)
        (copy.settings["registry"] / folder / "old.json").touch()
    age(files(copy, "**/*"), 2 * 86_400)
    for fresh in ("tmp/fresh", "models/whole/files/fresh.joblib"):
        (copy.settings["registry"] / fresh).touch()
    with copy:
        wait_until(lambda: not files(copy, "*/old.json"))
        yield copy


def score(server, ref):
    return server.client.post("/predict", json={"model": ref, "data": {"x": 1}})


def test_a_copy_of_the_registry_is_a_backup(restored):
    assert standing(restored.client, "whole") == ([1, 2, 3], 3)


def test_the_sweep_spares_writes_in_progress_and_the_files_of_a_damaged_log(restored):
    assert len(files(restored, "**/fresh*")) == 2
    assert len(files(restored, "models/last-entry/files/*")) >= 3


@pytest.mark.parametrize("kind", DAMAGE)
@pytest.mark.parametrize(("part", "code"), [("file", "damaged_model"), ("entry", "damaged_log")])
def test_damage_fails_that_version_alone(restored, part, code, kind):
    client, name = restored.client, f"{part}-{kind}"
    assert refusal(score(restored, f"{name}@2")) == (500, code)
    assert name in score(restored, f"{name}@2").json()["detail"]
    assert refusal(client.put(f"/models/{name}/live", json={"version": 2})) == (500, code)
    for ref in (name, f"{name}@1", f"{name}@3"):
        assert_scores_tiny(client, ref)
    assert name in [model["name"] for model in client.get("/models").json()["models"]]
    assert train(client, name)["version"] == 4
    assert client.delete(f"/models/{name}@1").status_code == 204
    assert score(restored, f"{name}@1").status_code == 404
    assert client.delete(f"/models/{name}?all=true").status_code == 204
    assert refusal(score(restored, name)) == (404, "model_not_found")


def test_a_log_of_a_newer_format_fails_that_name_alone_and_keeps_its_files(restored):
    assert refusal(score(restored, "newer")) == (500, "newer_format")
    assert restored.client.get("/models").status_code == 200
    assert len(files(restored, "models/newer/files/*")) == 3


def test_a_registry_of_another_user_is_named_as_the_fault():
    assert explained(PermissionError(errno.EACCES, "Permission denied")).code == "storage_denied"


def test_a_damaged_last_entry_serves_no_guess_until_a_version_is_promoted(restored):
    assert refusal(score(restored, "last-entry")) == (500, "damaged_log")
    assert restored.client.put("/models/last-entry/live", json={"version": 2}).status_code == 200
    assert score(restored, "last-entry").json()["version"] == 2
    assert train(restored.client, "last-entry")["version"] == 4
