"""What the participant reads."""

import lab
import numpy as np
import pytest
from choicelab.analysis.catalogue import find_task
from choicelab.stimuli.errors import ChoicelabError
from lab import ENDLESS, FIXATION, REAL, answer

INK = (0x1D, 0x2B, 0x36)


def blots(picture, gap):
    """The left and right edges of each run of ink in the picture's columns."""
    columns = np.flatnonzero((np.abs(picture.astype(int) - picture[0, 0]).sum(axis=2) > 60).any(axis=0))
    return [(run[0], run[-1]) for run in np.split(columns, np.flatnonzero(np.diff(columns) > gap) + 1)]


def test_any_script_is_ordered_joined_wrapped_and_fitted(screen, tmp_path):
    pages = ["אאאאאאאא     {left}     אא", "بببببببببب", "左だと思ったら{left}を、" * 12, "A long text. " * 115]
    text = {"instructions": pages, "questions": [], "gain": "+{coins} Münzen", "loss": "−{coins} Münzen"}
    settings, shown = ENDLESS | {"text": text, "coins_easy": 500, "easy_share": 1, "feedback_s": 2}, [None]
    with lab.session(tmp_path, screen, "b", settings, *REAL) as live:
        for _ in pages:
            shown.append(live.page(unlike=shown[-1]))
            live.tap("space")
        answer(live)
        feedback = live.page()
    hebrew, arabic, japanese, long = (page[:500] for page in shown[1:])
    last, _, first = (right - left for left, right in blots(hebrew, 20))
    assert first > 3 * last and len(blots(arabic, 1)) == 1
    for page in (japanese, long):
        edges = blots(page, 2000)[0]
        assert 80 < edges[0] < 130 and 970 < edges[1] < 1020
    assert not (shown[-1][:15] == INK).all(axis=2).any() and not (shown[-1][495:620] == INK).all(axis=2).any()
    coin = blots(feedback[320:400], 3)[0]
    assert coin[1] - coin[0] == pytest.approx(68, abs=3)


def test_a_wrong_answer_brings_the_instructions_back_and_is_recorded(screen, tmp_path):
    question = {"ask": "Which is longer?", "correct": "This one is by far", "wrong": "No"}
    text = {"questions": [question]} | dict.fromkeys(("stakes", "flags", "timeouts", "error_waits", "pay"), "")
    with lab.session(tmp_path, screen, "b", ENDLESS | {"text": text}, *REAL) as live:
        instructions = live.page()
        for rightly in (False, True):
            live.tap("space")
            asked = live.page(unlike=instructions)
            left, right = (b - a for a, b in blots(asked[380:460], 40))
            live.tap("c" if (left > right) == rightly else "m")
            told = live.page(unlike=asked)
            if not rightly:
                live.tap("space")
                assert np.array_equal(live.page(unlike=told), instructions)
        answer(live)
        live.marker(FIXATION)
    assert live.about["runs"][0]["comprehension"] == [[False], [True]] and live.rows["check_attempts"][0] == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"text": {"font": "No Such Sans"}}, "no font 'No Such Sans'"),
        ({"text": {"paused": "\U000f1234"}}, "all the letters of text.paused"),
        ({"rig": {"screen": 3}}, "no screen 3"),
        ({"px_per_degree": 40}, "knows no monitor"),
    ],
)
def test_what_cannot_be_shown_is_refused_before_a_file_is_made(screen, tmp_path, settings, message):
    with lab.session(tmp_path, screen, "b", settings, *REAL) as live:
        assert message in live.finish(None)
    assert not list(tmp_path.rglob("*.csv"))


@pytest.mark.parametrize(
    ("settings", "paid", "rate"),
    [
        ({}, "$16.17", ("$0.05", 10)),
        ({"currency": "€", "locale": "de-DE", "payment_per_point": 0.00125}, "11,54\xa0€", ("1,25\xa0€", 1000)),
        (
            {"currency": "JPY", "locale": "ja_JP", "base_payment": 1000, "payment_per_point": 0.5},
            "￥1,617",
            ("￥5", 10),
        ),
    ],
)
def test_money_follows_the_locale_and_the_rate_is_exact(settings, paid, rate):
    settings = find_task("a").parse_settings(settings)
    assert settings.payment(1234) == paid and tuple(settings.pay_words().values())[1:] == rate


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"p_easy": 0.55, "p_hard": 0.7}, "p_easy is below"),
        ({"text": {"loss": "ΓêÆ{coins}"}}, "minus sign"),
        ({"locale": "German"}, "not a locale"),
        ({"text": {"instructions": ["Fine", "{lefft}"]}}, "lefft"),
    ],
)
def test_slips_in_settings_are_refused(settings, message):
    with pytest.raises(ChoicelabError, match=message):
        find_task("a").parse_settings(settings)


def test_printed_settings_survive_any_code_page_and_old_slips_still_open(command):
    assert command("config", "a").isascii()
    assert find_task("a").settings_of_design("p_easy=0.55 p_hard=0.7").p_hard == 0.7
