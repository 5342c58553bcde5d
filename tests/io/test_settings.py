import pytest
from pydantic import BaseModel

from thermask import InputError
from thermask.io.settings import read_toml


class Camera(BaseModel):
    url: str
    fps: int = 15


class Site(BaseModel):
    camera: list[Camera]


def test_as_notepad_saves_it(save):
    site = read_toml(save("a.toml", '\ufeff[[camera]]\r\nurl = "é"\r\n'), Site)
    assert site == Site(camera=[Camera(url="é")])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[camera]]\nurl = "a"\n[[camera]]\nulr = "secret"', "unknown key camera[2].ulr"),
        ("[[camera]]", "camera[1].url is missing"),
        ('[[camera]]\nurl = "a"\nfps = "secret"', "camera[1].fps: should be a valid integer"),
        ('url = "C:\\Users\\secret"', "single quotes"),
        ("url = “secret”", "straight quotes"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("url = 'secret'".encode("utf-16"), "save it as UTF-8"),
    ],
    ids=range(7),
)
def test_one_line_that_keeps_secrets(save, text, cause):
    with pytest.raises(InputError) as caught:
        read_toml(save("a.toml", text), Site)
    assert cause in caught.value.cause
    assert "secret" not in caught.value.cause and "\n" not in caught.value.cause
