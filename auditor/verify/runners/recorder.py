# mypy: ignore-errors
# ruff: noqa: UP004, UP031, UP036
"""Runs inside the project's Python, 2.7 or later, and writes down what pytest and unittest's runners report.

Each line of the record is a process id, an event and its fields, with tabs between. This imports nothing that Python
has not loaded already, and a fault in it must never reach the tests.
"""

import os
import sys

__unittest = True  # unittest leaves the frames of such a module out of its tracebacks.

# Tests replace these with mocks.
_open, _write, _close, _getpid = os.open, os.write, os.close, os.getpid
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT
_TEXT = type(b"".decode("ascii"))


def quietly(function, *arguments):
    try:
        return function(*arguments)
    except Exception:
        return None


def encoded(value):
    data = value if isinstance(value, bytes) else _TEXT(value).encode("utf-8", "backslashreplace")
    return data[:1000].replace(b"\t", b"\\t").replace(b"\n", b"\\n").replace(b"\r", b"\\r")


def parent_of(pid):
    with open("/proc/%d/stat" % pid, "rb") as file:
        return int(file.read().rpartition(b")")[2].split()[1])


class RunRecorder(object):
    def __init__(self, folder, had_path):
        self.folder, self.had_path = folder, had_path
        self.owner = self.hidden = None

    def append(self, fields):
        file = _open(self.folder + "/record", _APPEND, 0o666)
        try:
            _write(file, b"\t".join(map(encoded, (self.owner,) + fields)) + b"\n")  # noqa: RUF005
        finally:
            _close(file)

    def note(self, *fields):
        if self.owner == _getpid():
            quietly(self.append, fields)

    def marker(self, pid):
        return "%s/running-%d" % (self.folder, pid)

    def is_within_a_run(self):
        """A run that a test starts, in this process or below it, is not the project's."""
        pid = os.getppid()
        while self.owner is None and pid and not os.path.exists(self.marker(pid)):
            pid = quietly(parent_of, pid)
        return self.owner is not None or bool(pid)

    def own_path(self):
        """The entries of PYTHONPATH without us. If it was unset, `$PYTHONPATH:src` would have had an empty one."""
        entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        if self.had_path or entries == [self.folder]:
            return [each for each in entries if each != self.folder]
        return ["" if each == self.folder else each for each in entries]

    def begin(self, runner):
        """Until now the variable had to stay, since this process might only have started the runner."""
        self.owner, self.hidden = _getpid(), os.environ.get("PYTHONPATH")
        self.note("begin", runner)
        quietly(lambda: _close(_open(self.marker(self.owner), _APPEND, 0o666)))
        if self.hidden is not None:
            entries = self.own_path()
            if entries:
                os.environ["PYTHONPATH"] = os.pathsep.join(entries)
            else:
                del os.environ["PYTHONPATH"]

    def end(self, is_whole):
        if self.owner == _getpid():
            self.note("end", "whole" if is_whole else "part")
            quietly(os.remove, self.marker(self.owner))
            if self.hidden is not None:
                os.environ["PYTHONPATH"] = self.hidden
            self.owner = None


def first_line(text):
    return text.strip().split("\n")[0]


def pytest_error(report):
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return first_line(crash.message)
    lines = _TEXT(report.longrepr).strip().split("\n")
    marked = [line[1:].strip() for line in lines if line.startswith("E  ")]
    return next((line for line in marked if "Error" in line.split(":")[0]), (marked or lines)[0])


class PytestObserver(object):
    """A plug-in. With xdist it is in the controller alone, which gets every report."""

    def __init__(self, recorder):
        self.recorder, self.seen, self.is_on, self.is_whole = recorder, set(), False, True

    def pytest_sessionstart(self, session):
        option = session.config.option
        only_lists = any(getattr(option, name, False) for name in ("collectonly", "showfixtures", "setuponly"))
        if not only_lists and not self.recorder.is_within_a_run():
            self.is_on = True
            self.recorder.begin("pytest")

    def note(self, report, status):
        error = quietly(pytest_error, report) if report.failed else ""
        self.recorder.note(status, report.nodeid or "(collection)", error or "")

    def pytest_collectreport(self, report):
        if self.is_on and not report.passed:
            self.is_whole = self.is_whole and not report.failed
            self.note(report, "error" if report.failed else "skipped")

    def pytest_runtest_logreport(self, report):
        if not self.is_on:
            return
        if report.nodeid not in self.seen:
            self.seen.add(report.nodeid)
            self.recorder.note("start", report.nodeid)
        is_call = getattr(report, "when", "") == "call"
        if report.failed:
            self.note(report, "failed" if is_call else "error")
        elif report.skipped or (report.passed and is_call):
            self.note(report, report.outcome)

    def pytest_sessionfinish(self, session, exitstatus):
        ran_all = len(self.seen) >= len(set(item.nodeid for item in getattr(session, "items", ())))  # noqa: C401
        if not getattr(session, "items", ()):  # xdist collects elsewhere.
            ran_all = len(self.seen) >= getattr(session, "testscollected", 0)
        if self.is_on:
            self.is_on = False
            self.recorder.end(self.is_whole and ran_all and exitstatus in (0, 1, 5))


def watch_pytest(recorder, module):
    original = module.get_config

    def get_config(*arguments, **options):
        config = original(*arguments, **options)
        if recorder.owner is None:
            quietly(config.pluginmanager.register, PytestObserver(recorder))
        return config

    module.get_config = get_config


def unittest_error(error):
    kind, value = error[:2]
    text = quietly(_TEXT, value) or quietly(str, value) or ""
    if text.startswith("Failed to import test module"):
        lines = text.strip().split("\n")
        last_frame = max(index for index, line in enumerate(lines) if index == 0 or line.startswith("  File "))
        return next(line for line in lines[last_frame + 1 :] if not line.startswith(" "))
    return kind.__name__ + ": " + first_line(text) if text else kind.__name__


class UnittestObserver(object):
    """Listens to one result object. Django's parallel runner repeats its workers' events on it."""

    STATUSES = (
        ("startTest", "start"),
        ("addSuccess", "passed"),
        ("addFailure", "failed"),
        ("addError", "error"),
        ("addSkip", "skipped"),
        ("addExpectedFailure", "skipped"),
        ("addUnexpectedSuccess", "failed"),
        ("addSubTest", "subtest"),
    )
    NOT_LOADED = ("_FailedTest", "ModuleImportFailure", "LoadTestsFailure")

    def __init__(self, recorder, result):
        self.recorder, self.result, self.is_whole, self.is_busy = recorder, result, True, False
        self.before = dict(getattr(result, "__dict__", {}))
        for name, status in self.STATUSES:
            if hasattr(result, name):
                quietly(setattr, result, name, self.listener(getattr(result, name), status))

    def listener(self, method, status):
        def listen(*arguments, **options):
            if self.is_busy:  # One of the result's methods calls another.
                return method(*arguments, **options)
            quietly(self.note, status, *arguments)
            self.is_busy = True
            try:
                return method(*arguments, **options)
            finally:
                self.is_busy = False

        return listen

    def note(self, status, test, *details):
        error = details[-1] if details and isinstance(details[-1], tuple) else None
        if status == "subtest":
            if error is None:
                return self.recorder.note("passed", test.id())
            status = "failed" if issubclass(error[0], test.failureException) else "error"
        if status == "error" and error and getattr(error[0], "__name__", "") == "SkipTest":  # As nose reports a skip.
            status = "skipped"
        if type(test).__name__ == "_SubTest":
            test = test.test_case
        name, kind = test.id(), type(test).__name__
        if kind in self.NOT_LOADED:
            name = name.partition(kind + ".")[2]
        is_lost = kind in self.NOT_LOADED or kind in ("_ErrorHolder", "ContextSuite") or name.startswith("nose.failure")
        if is_lost and status == "error":
            self.is_whole = False
        return self.recorder.note(status, name, (error and quietly(unittest_error, error)) or "")

    def leave(self):
        for name, _ in self.STATUSES:
            if name in self.before:
                setattr(self.result, name, self.before[name])
            else:
                quietly(delattr, self.result, name)


def watch_suite(recorder, suite, runner):
    """Every runner that is built on unittest calls one outermost suite."""
    original = suite.__call__

    def __call__(self, *arguments, **options):
        if not arguments or recorder.is_within_a_run():
            return original(self, *arguments, **options)
        observer, is_done = UnittestObserver(recorder, arguments[0]), False
        recorder.begin(runner)
        try:
            returned = original(self, *arguments, **options)
            is_done = not getattr(arguments[0], "shouldStop", False)
            return returned
        finally:
            quietly(observer.leave)
            recorder.end(is_done and observer.is_whole)

    suite.__call__ = __call__


class ImportWatcher(object):
    """Calls a function once a runner's module has been imported."""

    def __init__(self, waiting):
        self.waiting = waiting

    def find_spec(self, name, path=None, target=None):
        if name not in self.waiting:
            return None
        others = [each for each in sys.meta_path if each is not self and hasattr(each, "find_spec")]
        then = self.waiting.pop(name)  # Another finder may ask us in turn.
        spec = next((found for found in (each.find_spec(name, path, target) for each in others) if found), None)
        loader = getattr(spec, "loader", None)
        if getattr(loader, "name", None) == name:  # It loads this module alone.

            def exec_module(module):
                del loader.exec_module
                loader.exec_module(module)
                quietly(then, module)

            loader.exec_module = exec_module
        return spec

    if sys.version_info < (3, 4):

        def find_module(self, name, path=None):
            return self if name in self.waiting else None

        def load_module(self, name):
            then = self.waiting.pop(name)
            __import__(name)
            quietly(then, sys.modules[name])
            return sys.modules[name]


def install(folder, had_path):
    recorder = RunRecorder(folder, had_path)
    is_joined = not had_path and recorder.own_path()
    sys.path[:] = [os.getcwd() if each == folder else each for each in sys.path if each != folder or is_joined]
    sys.path_importer_cache.pop(folder, None)
    waiting = {
        "_pytest.config": lambda module: watch_pytest(recorder, module),
        "unittest.suite": lambda module: watch_suite(recorder, module.BaseTestSuite, "unittest"),
        "unittest2.suite": lambda module: watch_suite(recorder, module.BaseTestSuite, "unittest"),
        "nose.suite": lambda module: watch_suite(recorder, module.ContextSuite, "nose"),
    }
    for name in [each for each in waiting if each in sys.modules]:
        quietly(waiting.pop(name), sys.modules[name])
    sys.meta_path.insert(0, ImportWatcher(waiting))
