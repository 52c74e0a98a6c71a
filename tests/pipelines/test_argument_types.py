"""`zoo.locate` and `zoo.simulate` name an argument of the wrong type, and write nothing."""

import pytest

import zoo


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"scene": 3}, "scene must be a path"),
        ({"route": None}, "route must be a path"),
        ({"out": None}, "out must be a path"),
        ({"drones": 2.5}, "drones must be a whole number"),
        ({"seed": "1"}, "seed must be a whole number"),
        ({"follower": "mamba"}, "follower must be a function"),
        ({"video": "no"}, "video must be true or false"),
        ({"overwrite": "no"}, "overwrite must be true or false"),
    ],
)
def test_simulate(tmp_path, changes, cause):
    (tmp_path / "route.csv").write_text("time,x,y,z\n0,0,0,1\n1,1,0,1")
    arguments = {"scene": None, "route": tmp_path / "route.csv", "out": tmp_path / "out"}
    with pytest.raises(zoo.InputError, match=cause):
        zoo.simulate(**arguments | changes)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["cameras", "observations", "out", "overwrite"])
def test_locate(tmp_path, name):
    arguments = {"cameras": "cameras.json", "observations": "seen.csv", "out": tmp_path / "out"}
    with pytest.raises(zoo.InputError, match=f"{name} must be"):
        zoo.locate(**arguments | {name: {}})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["locate", "simulate"])
def test_overrides_are_strings(tmp_path, name):
    with pytest.raises(zoo.InputError, match="override must be a string"):
        getattr(zoo, name)("first", "second", tmp_path / "out", ["key=value"])
