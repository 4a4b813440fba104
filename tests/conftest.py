import compileall

import pytest
from harness import ROOT, Project


def pytest_sessionstart():
    """The tests start optest a thousand times, and Python may be set not to cache its bytecode."""
    compileall.compile_dir(ROOT / "optest", quiet=2)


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
