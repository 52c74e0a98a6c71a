import pytest
from review_clips import broken_result, write_clip

from zoo.review.project import Project


@pytest.fixture(scope="session")
def squares(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("footage") / "squares.mp4")


@pytest.fixture
def result(tmp_path, squares):
    return broken_result(tmp_path / "result", squares)


@pytest.fixture
def project(result):
    with Project.open(result) as opened:
        yield opened
