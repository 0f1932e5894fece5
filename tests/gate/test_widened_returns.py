"""A return annotation that gains a union member is not reported for errors in its callers."""

SOURCE = "from typing import List, Optional, Union\ndef get() -> {}: ...\ndef use() -> None: get().__len__()\n"
ANNOTATIONS = {
    "named_union": ("Union[str, bytes]", "Union[str, bytes] | None"),
    "nested_union": ("list[int | str]", "list[int | str] | None"),
    "respelled": ("List[Union[int, str]]", "Optional[list[str | int]]"),
    "widened_argument": ("list[int]", "list[int | str] | None"),
}


def test_check_accepts_widened_return(project):
    project.commit({f"{name}.py": SOURCE.format(old) for name, (old, _) in ANNOTATIONS.items()})
    project.write({f"{name}.py": SOURCE.format(new) for name, (_, new) in ANNOTATIONS.items()})
    assert project.run_json("check --base main")["findings"] == []
