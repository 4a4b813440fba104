"""The pytest plugin. Every pytest run imports this file, so it holds only the options."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("optest", "testing tensor kernels with optest")
    on, backends = "Collect optest's case files.", "The kernels to test, as for `optest run -b`."
    known = "A file of `xfail` and `skip` rules."
    group.addoption("--optest", action="store_true", help=on)
    group.addoption("--optest-backend", action="append", metavar="NAME|FILE", help=backends)
    group.addoption("--optest-known", action="append", metavar="FILE", help=known)
    group.addoption("--optest-device", help="The device, for backends that have several.")
    group.addoption("--optest-seed", type=int, metavar="N", help="Draw new inputs with this seed.")
    group.addoption("--optest-exam", metavar="LEVEL", help="For each exam, in place of its own.")
    parser.addini("optest", on, type="bool", default=False)
    parser.addini("optest_backend", backends, type="linelist")
    parser.addini("optest_known", known, type="linelist")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("optest") or config.getoption("optest_backend") or config.getini("optest"):
        from optest.plugin.hooks import Hooks

        config.pluginmanager.register(Hooks(config), "optest-cases")
