import pytest
from hypothesis import given
from hypothesis import strategies as st

from annocov.campaign.registry.ids import normalize_task_id, parse_comment, parse_title


@pytest.mark.parametrize(
    ("title", "expected_keys"),
    [
        ("[Typing][B-28] Add type annotations for `python/paddle/c-3/x.py`", "B-28"),
        ("[Typing][B-02,B-04] Add", "B-2 B-4"),
        ("[Typing][C-34][BUAA] Add", "C-34"),
        ("[Typing][C-25/26, C-[40-44], C-83] Add", "C-25 C-26 C-40 C-41 C-42 C-43 C-44 C-83"),
        ("[xdoctest] reformat example code No.22-24,26,27", "22 23 24 26 27"),
        ("[xdoctest][task 219-223] reformat", "219 220 221 222 223"),
        ("【Typing】【b28】 Add", "B-28"),
        ("typing(B-28): 3 functions (#65009)", "B-28"),
        ("[Typing][122] Fix 2 files", "122"),
        ("[1/3] Support [3.12] in v2", ""),
    ],
)
def test_parse_title_extracts_task_keys(title, expected_keys):
    assert parse_title(title) == (tuple(expected_keys.split()), False)


def test_parse_title_detects_reverts():
    assert parse_title('Revert "[Typing][C-73] Add" (#9)') == (("C-73",), True)
    assert parse_title('Revert "Revert "[Typing][C-73] Add""') == (("C-73",), False)


@pytest.mark.parametrize(
    ("body", "expected_commands"),
    [
        ("【报名】：C-73、C-75", "+C-73 +C-75"),
        ("【报名】：C-91, C-92", "+C-91 +C-92"),
        ("[报名]: 1、3、12-13", "+1 +3 +12 +13"),
        ("C-20 放弃", "-C-20"),
        ("C-20、C-21 放弃\r\n【报名】：Ｂ-１", "-C-20 -C-21 +B-1"),
        ("【放弃】：C-20", "-C-20"),
        ("/claim B-28", "+B-28"),
        ("Sorry.\n/release `b28`", "-B-28"),
        ("【报名】：~~C-1~~ C-2", "+C-2"),
        ("> 【报名】：C-73\n\nThat one is taken.", ""),
        ("Write `/claim B-28`, or\n```\n【报名】：1\n```", ""),
    ],
)
def test_parse_comment_extracts_claims_and_releases(body, expected_commands):
    assert [
        ("+" if action == "claim" else "-") + key for action, key in parse_comment(body)
    ] == expected_commands.split()


def test_normalize_task_id_maps_variants_to_one_key():
    assert {normalize_task_id(task_id) for task_id in ("B-28", "B-028", "b28", " B 28")} == {"B-28"}
    assert (normalize_task_id("010"), normalize_task_id("0"), normalize_task_id("io-reader")) == (
        "10",
        "0",
        "io-reader",
    )


@given(
    st.lists(
        st.sampled_from(
            [*"[]-,/、 \n~B9０٣²", "12", "999999999", "No.", "task", "【报名】", "放弃", "/claim ", "Revert "]
        ),
        max_size=30,
    ).map("".join)
)
def test_parsed_task_keys_are_normalized_for_any_text(text):
    for key in (*parse_title(text).task_keys, *(key for _, key in parse_comment(text))):
        assert normalize_task_id(key) == key
