import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from thermask.errors import InputError
from thermask.live.site import read_site

CAMERA = '[[cameras]]\nname = "A"\nsource = "rtsp://localhost/a"\n'
ZONE = '[[cameras.zones]]\nname = "z"\npoints = '


def site(folder, text):
    (folder / "plant.toml").write_text(text, encoding="utf-8")
    return read_site(folder / "plant.toml")


def source(address):
    return CAMERA.replace("rtsp://localhost/a", address)


def test_defaults_are_private_and_paths_start_at_the_site_file(tmp_path):
    (tmp_path / "clip.mp4").touch()
    read = site(tmp_path, source("clip.mp4") + '[[cranes]]\nname = "B"\nfolder = "drop"\n')
    assert read.page.host == "127.0.0.1"
    assert read.data == tmp_path / "plant-data"
    assert read.cameras[0].source.get_secret_value() == str(tmp_path / "clip.mp4")
    assert read.cranes[0].folder == tmp_path / "drop"


def test_a_cameras_alignment_is_read_from_beside_the_site_file(tmp_path):
    (tmp_path / "twin.csv").write_text("0.5,0,3\n0,0.5,4\n0,0,1\n")
    assert site(tmp_path, CAMERA).cameras[0].alignment == "auto"
    assert site(tmp_path, CAMERA + 'align = "same"').cameras[0].alignment == "same"
    assert site(tmp_path, CAMERA + 'align = "twin.csv"').cameras[0].alignment[0, 2] == 3
    with pytest.raises(InputError, match=r"lost\.csv: no such file"):
        site(tmp_path, CAMERA + 'align = "lost.csv"')


def test_the_manuals_example_is_a_valid_site(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "watch.md").read_text(encoding="utf-8")
    example = max(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL), key=len)
    for name in re.findall(r"\$\{(\w+)\}", example):
        monkeypatch.setenv(name, "a-long-enough-secret")
    read = site(tmp_path, example)
    assert all([read.cameras[0].zones, read.cranes, read.mqtt, read.webhook, read.page.token])


def test_any_password_reaches_the_camera_unchanged(tmp_path, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", "p@ss/w#rd?%41 ü")
    read = site(tmp_path, CAMERA + 'username = "me"\npassword = "${CAMERA_PASSWORD}"\n')
    address = urlsplit(read.cameras[0].with_login(read.cameras[0].source))
    assert (address.hostname, address.path) == ("localhost", "/a")
    assert unquote(address.password) == "p@ss/w#rd?%41 ü"
    assert "p@ss" not in repr(read)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('name = "Plant"', "nothing to watch"),
        (CAMERA + 'pasword = "hunter2"', "unknown key cameras[1].pasword"),
        (CAMERA + "[mqqt]", "unknown key mqqt"),
        (CAMERA * 2, "two cameras or cranes are named 'A'"),
        (CAMERA + 'password = "hunter2"', "needs a username"),
        (CAMERA + 'username = "a"\npassword = "${THERMASK_UNSET}"', "THERMASK_UNSET is not set"),
        (CAMERA + 'visible = "twin.mp4"', "both addresses or both files"),
        (CAMERA + "reading = {emissivity = 95}", "cameras[1].reading: emissivity must be"),
        (CAMERA + "reading = {pallete = 'iron'}", "unknown key cameras[1].reading.pallete"),
        (CAMERA + "min_area_px = 0", "min_area_px"),
        (CAMERA + "timeout_s = nan", "timeout_s"),
        (CAMERA + ZONE + "[[10, 10], [90, 10], [90, 90]]", "fractions"),
        (CAMERA + ZONE + "[[0, 0], [0.5, 0.5], [1, 1]]", "no area"),
        (CAMERA + '[page]\nhost = "0.0.0.0"', "set a token"),
        (CAMERA + '[page]\nhost = "0.0.0.0"\ntoken = "hunter2"', "at least 16"),
        (CAMERA + '[page]\nhost = "0.0.0.0"\ntoken = ""', "at least 16"),
        (CAMERA + '[mqtt]\nhost = "mqtt://a:hunter2@localhost"', "host name alone"),
        (CAMERA + '[mqtt]\nhost = "localhost:1883"', "host name alone"),
        (CAMERA + '[mqtt]\nhost = "localhost"\ntopic = "a/#"', "topic"),
        (CAMERA + '[webhook]\nurl = "localhost/hunter2"', "no valid host"),
        (source("ftp://a:hunter2@localhost/"), "must start with rtsp://"),
        (source("rtsp://a:hunter2/x@localhost/"), "no valid host"),
        (source("rtsp://a:12#hunter2@localhost/"), "no valid host"),
        (source("a:hunter2@localhost/stream"), "does not exist"),
        (source("missing.mp4"), "missing.mp4 does not exist"),
    ],
)
def test_a_mistake_is_named_without_quoting_a_secret(tmp_path, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)) as caught:
        site(tmp_path, text)
    assert "hunter2" not in caught.value.cause
