"""Test `verify --trace`."""

LIBRARY = """\
    from collections.abc import Callable, Iterator
    from typing import IO, Any, Literal, NewType, TypedDict, TypeVar

    T = TypeVar("T")
    UserId = NewType("UserId", int)
    class Options(TypedDict):
        size: int
    class Base: ...
    class Derived(Base): ...
    class Reader: ...

    def hide(value: Any) -> Any: return value

    def wrong_return() -> int: return hide(None)
    def wrong_item() -> list[int]: return hide(["a"])
    def wrong_yield() -> Iterator[int]: yield hide("a")
    def wrong_argument(size: int) -> None: ...
    def wrong_class() -> Derived: return hide(Base())

    def accept_subclass(items: list[Base], ratio: float, convert: Callable[[str], int]) -> None: ...
    def accept_refined(side: Literal["left"], user: UserId, options: Options, file: IO[str]) -> None: ...
    def accept_variable(item: T, *sizes: int) -> T: return item
    def accept_converter(convert: Callable[[str], T], default: T) -> T: return default
    def yield_nothing() -> Iterator[int]: yield from ()
    def reject(size: int) -> None: raise TypeError
    def receive_from_script(size: int) -> None: ...
    def return_double(value: Any) -> int: return value

    def run() -> None:
        wrong_return(), wrong_item(), list(wrong_yield()), wrong_argument(hide("a")), wrong_class()
        accept_subclass([Derived()], 1, int)
        accept_refined("left", UserId(1), {"size": 1}, hide(Reader()))
        accept_variable("a", 1, 2), accept_converter(int, 0), accept_variable(None), list(yield_nothing())
        try:
            reject(hide("a"))
        except TypeError:
            pass
"""
SCRIPT = """\
    from unittest.mock import Mock
    import lib

    class Fake: ...

    lib.run()
    lib.receive_from_script("a")
    lib.return_double(Mock()), lib.return_double(Fake()), lib.return_double(type("Dynamic", (), {})())
"""


def test_verify_trace_reports_contradictions_and_fixes_none(traced):
    traced.run_script(LIBRARY, SCRIPT)
    result = traced.project.run_json("verify --trace --fix", 1)
    assert {finding["symbol"]: finding["hint"] for finding in result["findings"]} == {
        "wrong_return": "trace: it returned None (1)",
        "wrong_item": "trace: it returned list[str] (1)",
        "wrong_yield": "trace: it yielded str (1)",
        "wrong_argument": "trace: the library passed str (1)",
        "wrong_class": "trace: it returned lib.Base (1)",
    }
    assert result["summary"]["fixed"] == 0
    assert traced.project.run_json("verify")["findings"] == []


def test_verify_trace_fails_without_trace_file(project):
    project.write({"lib.py": "def get_size() -> int: return 1\n"})
    assert "--trace needs .annocov-trace in the project root" in project.run_error("verify --trace")


def test_verify_trace_fails_when_all_records_are_outdated(traced):
    traced.run_script("def get_size() -> int: return 1\n", "import lib; lib.get_size()")
    traced.project.write({"lib/__init__.py": "def get_size() -> int: return 2\n"})
    assert "has changed since the trace was recorded" in traced.project.run_error("verify --trace")
