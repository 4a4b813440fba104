import compileall

import pytest
from harness import ROOT, Project


def pytest_sessionstart():
    """The tests start optest a thousand times, and Python may be set not to cache its bytecode."""
    compileall.compile_dir(ROOT / "optest", quiet=2)


def pytest_ignore_collect(collection_path, config):
    """`-m gpu` must start on a borrowed machine, which lacks what the other files import."""
    if config.option.markexpr == "gpu" and collection_path.match("test_*.py"):
        return "pytest.mark.gpu" not in collection_path.read_text() or None
    return None


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    """For one run that several tests of a module look at."""
    return Project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="session", autouse=True)
def build_cache(tmp_path_factory):
    """Keeps builds out of the cache of whoever runs the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPTEST_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
