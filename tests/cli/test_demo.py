import json


def test_demo_finds_the_leak_and_the_faults(tmp_path, command):
    done = command("demo", "--out", "demo", cwd=tmp_path)
    assert done.returncode == 0 and "warning" not in done.stderr
    plume, cells = (
        json.loads((tmp_path / "demo" / job / "result.json").read_text())
        for job in ("plume", "cells")
    )
    assert len(plume["events"]) == 1 and cells["faults"]
    assert (tmp_path / "demo" / plume["input"]).is_file()
    index = (tmp_path / "demo/index.html").read_text()
    assert "plume/report.html" in index and "cells/report.html" in index
    assert "already exists" in command("demo", "--out", "demo", cwd=tmp_path).stderr
