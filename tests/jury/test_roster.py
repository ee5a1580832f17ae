import pytest

from sweeper.config.settings import Settings
from sweeper.errors import SweeperError
from sweeper.jury.roster import check_roster, seat_roster

LOCAL = {"api_base": "http://127.0.0.1:9/v1"}


def local(*models):
    return [{"model": model, **LOCAL} for model in models]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"jurors": [{"model": "anthropic/claude-sonnet-4-5"}]}, "set the variable ANTHROPIC_API_KEY"),
        ({"jurors": local("openai/a"), "judge": {"model": "gemini/gemini-2.5-pro"}}, "GEMINI_API_KEY"),
        ({"jurors": [{"model": "openai/a", "api_key_env": "UNSET_NAME", **LOCAL}]}, "UNSET_NAME"),
        ({"jurors": [{"model": "openai/a", "api_key_env": "sk-pasted"}]}, "variable its api_key_env"),
        ({"jurors": [{"model": "nobody-knows"}]}, "provider/model"),
        ({"jurors": local("openai/a"), "budget": {"dollars": 1}}, "input_price"),
        ({"jurors": local("openai/a"), "jury": {"quorum": 2}}, "jury.quorum"),
        ({"jurors": local("openai/a"), "jury": {"providers": {"opnai": {}}}}, "opnai.*openai"),
    ],
)
def test_a_roster_that_cannot_work_is_refused(settings, message):
    with pytest.raises(SweeperError, match=message):
        check_roster(Settings(**settings))


def test_an_empty_key_is_a_missing_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "")
    with pytest.raises(SweeperError, match="OPENAI_API_KEY"):
        check_roster(Settings(jurors=[{"model": "openai/gpt-5"}]))


def test_a_providers_key_is_not_given_to_another_vendor(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-only")
    seats = [{"model": "openai/a"}, {"model": "openai/a", "api_base": "https://vendor.example/v1"}]
    assert [juror.key for juror in seat_roster(Settings(jurors=seats)).jurors] == ["for-openai-only", "none"]


def test_a_mixed_roster_needs_no_note():
    jurors = local("openai/gpt-5", "anthropic/claude-sonnet-4-5", "openai/o3")
    assert check_roster(Settings(jurors=jurors, judge=local("gemini/gemini-2.5-pro")[0])) == []


def test_shared_blind_spots_are_pointed_out():
    jurors = local("anthropic/claude-sonnet-4-5", "openrouter/anthropic/claude-opus-4")
    family, judge, implementer = check_roster(Settings(jurors=jurors, judge=jurors[0], implementer=jurors[1]))
    assert "claude family" in family
    assert judge.startswith("The judge")
    assert implementer.startswith("The implementer")


def test_one_model_can_fill_several_seats():
    personas = ["behaviour", "Think of threads.", None]
    jurors = seat_roster(
        Settings(jurors=[{"model": "openai/a", "persona": each} for each in personas])
    ).jurors
    assert [juror.name for juror in jurors] == ["openai/a (behaviour)", "openai/a", "openai/a #2"]
    assert "side effects" in jurors[0].persona
    assert jurors[1].persona == "Think of threads."
