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
        ({"jurors": [{"model": "bedrock/a"}]}, "BEDROCK or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        ({"jurors": [{"model": "azure/a"}]}, "AZURE_OPENAI_API_KEY or AZURE_AD_TOKEN,"),
        ({"jurors": local("xai/grok-4.3")}, "leaves out reasoning"),
        ({"jurors": local("xai/grok-3-mini")}, "leaves out reasoning"),
        (
            {"jurors": local("openai/a"), "judge": local("openrouter/x-ai/grok-4.7")[0]},
            "leaves out reasoning",
        ),
        ({"jurors": [{"model": "nobody-knows"}]}, "provider/model"),
        ({"jurors": local("openai/a"), "budget": {"dollars": 1}}, "input_price"),
        ({"jurors": local("openai/a"), "jury": {"quorum": 2}}, "jury.quorum"),
        ({"jurors": local("openai/a"), "jury": {"providers": {"opnai": {}}}}, "opnai.*openai"),
    ],
)
def test_a_roster_that_cannot_work_is_refused(settings, message):
    with pytest.raises(SweeperError, match=message):
        check_roster(Settings(**settings))


@pytest.mark.parametrize(
    ("model", "variable"),
    [
        ("bedrock/a", "AWS_BEARER_TOKEN_BEDROCK"),
        ("bedrock/a", "AWS_PROFILE"),
        ("azure/a", "AZURE_AD_TOKEN"),
        ("azure/a", "AZURE_OPENAI_API_KEY"),
        ("gemini/a", "GOOGLE_API_KEY"),
        ("xai/grok-4.20-non-reasoning", "XAI_API_KEY"),
    ],
)
def test_each_way_to_sign_in_counts_as_a_key(monkeypatch, model, variable):
    monkeypatch.setenv(variable, "some-value")
    assert len(check_roster(Settings(jurors=[{"model": model}]))) == 1  # That there is no judge.


def test_a_deprecated_model_is_pointed_out():
    assert "was deprecated on 2026-" in check_roster(Settings(jurors=local("openai/gpt-5-mini")))[-1]


def test_an_empty_key_is_a_missing_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "")
    with pytest.raises(SweeperError, match="OPENAI_API_KEY"):
        check_roster(Settings(jurors=[{"model": "openai/gpt-5"}]))


def test_a_providers_key_is_not_given_to_another_vendor(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-only")
    seats = [{"model": "openai/a"}, {"model": "openai/a", "api_base": "https://vendor.example/v1"}]
    assert [juror.key for juror in seat_roster(Settings(jurors=seats)).jurors] == ["for-openai-only", "none"]


def test_a_mixed_roster_needs_no_note():
    jurors = local("openai/gpt-a", "anthropic/claude-b", "openai/o3-c")
    assert check_roster(Settings(jurors=jurors, judge=local("gemini/gemini-d")[0])) == []


def test_shared_blind_spots_are_pointed_out():
    jurors = local("anthropic/claude-a", "openrouter/anthropic/claude-b")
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
