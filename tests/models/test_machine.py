import pytest

from models.machine import usable_cores, usable_memory

LAYOUTS = {
    "a container": ("0::/", {"cpu.max": "50000 100000", "memory.max": "1000"}),
    "a systemd unit within a limited slice": (
        "0::/work.slice/oddsmith.service",
        {
            "work.slice/cpu.max": "100000 100000",
            "work.slice/memory.max": "2000",
            "work.slice/oddsmith.service/cpu.max": "max 100000",
            "work.slice/oddsmith.service/memory.max": "1000",
        },
    ),
    "a container on cgroup v1, which sees its own group as the root": (
        "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc",
        {
            "cpu,cpuacct/cpu.cfs_quota_us": "100000",
            "cpu,cpuacct/cpu.cfs_period_us": "100000",
            "memory/memory.limit_in_bytes": "1000",
        },
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_control_groups_limits_are_heeded(tmp_path, monkeypatch, layout):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert usable_cores(tmp_path) == 64 and usable_memory(tmp_path) > 1e8
    membership, limits = LAYOUTS[layout]
    files = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert (usable_cores(tmp_path), usable_memory(tmp_path)) == (1, 1_000)
