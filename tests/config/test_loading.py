import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sweeper.config.consent import allow
from sweeper.config.loading import load_settings, setting_origin, user_file
from sweeper.config.settings import Settings
from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.repo.roles import assign_roles
from sweeper_analyzers.roles import Role

ROSTER = """
[[jurors]]
model = "openai/one"
api_base = "http://127.0.0.1:9/v1"

[judge]
model = "anthropic/two"
"""


class Notes(Progress):
    def __init__(self):
        self.lines = []

    def note(self, message):
        self.lines.append(message)


@pytest.fixture
def notes():
    return Notes()


@pytest.fixture
def root(tmp_path):
    (tmp_path / "repo").mkdir()
    return tmp_path / "repo"


@pytest.fixture
def load(tmp_path, root, notes, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))
    user_file().parent.mkdir(parents=True)
    chosen_file = tmp_path / "team.toml"

    def load(own=None, *, pyproject=None, user=None, chosen=None):
        files = {
            root / "sweeper.toml": own,
            root / "pyproject.toml": pyproject,
            user_file(): user,
            chosen_file: chosen,
        }
        for path, content in files.items():
            if content is not None:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings(root, None if chosen is None else chosen_file, notes)

    return load


def test_no_files_give_the_defaults(load, notes):
    assert load() == Settings()
    assert notes.lines == []


def test_later_files_win_key_by_key(load):
    analysis = load(
        user="[analysis]\napplication = true\nconfig_overlap = 0.7\nkeep = ['user']",
        own="[analysis]\nconfig_overlap = 0.8\nkeep = ['own']",
        chosen="[analysis]\nkeep = ['chosen']",
    ).analysis
    assert (analysis.application, analysis.config_overlap, analysis.keep) == (True, 0.8, ("user", "chosen"))


def excluded(root, settings):
    roles = assign_roles(root, {"secret/a.py": b"", "b.py": b""}, settings.paths)
    return [path for path, role in roles.items() if role is Role.EXCLUDED]


@pytest.mark.parametrize("layer", ["own", "chosen"])
@pytest.mark.parametrize("pattern", ["!secret/", "!*.py", "!secret/a.py"])
def test_no_other_file_lifts_what_the_user_excludes(load, root, layer, pattern):
    loaded = load(user="paths.exclude = ['secret/']", **{layer: f"paths.exclude = ['{pattern}']"})
    assert excluded(root, loaded) == ["secret/a.py"]


@pytest.mark.parametrize(
    "pattern",
    [
        "{root}/secret",
        "{root}/secret/",
        "{root}/secret/*.py",
        "{root}/**/a.py",
        "{parent}/*/secret",
        "{parent}/**/secret/",
        "{parent}/link/secret",
        "~/repo/secret",
        "$HOME/repo/secret",
        "../repo/secret",
        "./secret",
        "/secret",
        "secret\\a.py",
    ],
)
def test_a_path_is_excluded_however_it_is_written(load, root, monkeypatch, pattern):
    monkeypatch.setenv("HOME", str(root.parent))
    (root.parent / "link").symlink_to(root)
    written = pattern.format(root=root, parent=root.parent)
    assert excluded(root, load(user=f"paths.exclude = ['{written}']")) == ["secret/a.py"]


def test_a_folder_above_the_repository_excludes_all_of_it_and_one_beside_it_nothing(load, root):
    assert excluded(root, load(user=f"paths.exclude = ['{root.parent}']")) == ["secret/a.py", "b.py"]
    assert excluded(root, load(user=f"paths.exclude = ['{root}-other/secret']")) == []


def test_an_anchored_pattern_is_not_taken_for_a_folder_above(load, root):
    top = root.parts[1]
    assert excluded(root, load(f"paths.exclude = ['/{top}']")) == []
    (root / top).mkdir()
    assert excluded(root, load(user=f"paths.exclude = ['/{top}']")) == []


def test_a_rule_protects_an_absolute_path(load, root):
    [rule] = load(user=f"rules = [{{number = 10, text = 'a', protect = ['{root}/secret']}}]").rules
    assert "/secret" in rule.protect


@pytest.mark.parametrize("layer", ["own", "chosen"])
def test_rules_of_one_number_in_two_files_both_apply(load, notes, layer):
    rules = load(
        user="rules = [{number = 10, text = 'mine', protect = ['a/']}, {number = 11, text = 'same'}]",
        **{layer: "rules = [{number = 10, text = 'ours'}, {number = 11, text = 'same'}]"},
    ).rules
    assert [(rule.number, rule.text, rule.protect) for rule in rules] == [
        (10, "ours", ()),
        (11, "same", ()),
        (12, "mine", ("a/",)),
    ]
    assert notes.lines == ["Two files have a rule 10, and both apply. Here rule 12 is: mine"]


def test_a_repository_cannot_lift_what_the_user_keeps_or_disables(load):
    analysis = load(
        "analysis = {keep = ['b'], disable = []}", user="analysis = {keep = ['a'], disable = ['semantic']}"
    ).analysis
    assert (analysis.keep, analysis.disable) == (("a", "b"), ("semantic",))


def test_a_repository_cannot_ask_for_variables(load, notes):
    text = "batch.pass_env = ['OPENAI_API_KEY']"
    assert load(text).batch.pass_env == ()
    assert "batch.pass_env" in notes.lines[0]
    assert load(chosen=text).batch.pass_env == ("OPENAI_API_KEY",)


def test_the_origin_of_a_setting_is_the_file_that_wins(load, root):
    load("batch.test_command = 'a'", user="batch = {test_command = 'b', format_command = 'c'}")
    origins = [
        setting_origin(root, None, "batch", key) for key in ("test_command", "format_command", "max_lines")
    ]
    assert origins == [root / "sweeper.toml", user_file(), None]


def test_two_rules_of_one_file_cannot_share_a_number(load):
    with pytest.raises(SweeperError, match="number 10"):
        load("rules = [{number = 10, text = 'a'}, {number = 10, text = 'b'}]")


def test_a_repository_cannot_choose_models(load, root, notes):
    allow(root)
    loaded = load(ROSTER + "[analysis]\napplication = true", user="[judge]\nmodel = 'mine'")
    assert (loaded.jurors, loaded.judge.model, loaded.analysis.application) == ((), "mine", True)
    [note] = notes.lines
    assert "jurors, judge" in note
    assert "--config" in note


def test_passing_the_repository_file_trusts_it(load, root, notes):
    (root / "sweeper.toml").write_text(ROSTER + "[budget]\ntokens = 9_000_000")
    loaded = load_settings(root, root / "." / "sweeper.toml", notes)
    assert (loaded.jurors[0].model, loaded.budget.tokens, notes.lines) == ("openai/one", 9_000_000, [])


def test_a_seat_never_inherits_another_files_endpoint(load, root):
    allow(root)
    loaded = load(user="judge = {model = 'a', api_base = 'http://127.0.0.1:9'}", chosen="judge.model = 'b'")
    assert loaded.judge.api_base is None


@pytest.mark.parametrize(
    ("user", "own", "chosen", "tokens", "noted"),
    [
        (None, 1_000, None, 1_000, False),
        (None, 0, None, 0, False),
        (None, 900_000, None, 500_000, True),
        (1_000, 2_000, None, 1_000, True),
        (2_000_000, 900_000, None, 900_000, False),
        (None, 900_000, 800_000, 800_000, False),
    ],
)
def test_a_repository_can_only_lower_the_budget(load, notes, user, own, chosen, tokens, noted):
    user, own, chosen = (None if each is None else f"budget.tokens = {each}" for each in (user, own, chosen))
    assert load(own, user=user, chosen=chosen).budget.tokens == tokens
    assert bool(notes.lines) == noted


def test_dollars_and_stages_can_only_be_lowered_too(load, notes):
    budget = load(
        user="[budget]\ndollars = 2\nstages = {jury = 10, judge = 10, explore = 10}",
        own="[budget]\ndollars = inf\nstages = {jury = 5, judge = 50, council = 1}",
    ).budget
    assert (budget.dollars, budget.stages) == (2, {"jury": 5, "judge": 10, "explore": 10, "council": 1})
    assert "budget.dollars, budget.stages.judge" in notes.lines[0]


@pytest.mark.parametrize("folder", ["/usr/lib", "../elsewhere", "~", "link"])
def test_only_a_trusted_file_names_folders_outside(load, root, notes, folder):
    (root / "link").symlink_to(root.parent)
    text = f"analysis.site_packages = ['{folder}']"
    assert load(text).analysis.site_packages == ()
    assert "analysis.site_packages" in notes.lines[0]
    assert load(chosen=text).analysis.site_packages


def test_a_repository_may_name_its_own_folders(load, root):
    assert load("analysis.site_packages = ['env']").analysis.site_packages == (str(root.resolve() / "env"),)


def test_pyproject_is_read_unless_there_is_a_sweeper_toml(load, notes):
    assert load(pyproject="[project]\nname = 'x'\n[tool.sweeper.budget]\ntokens = 5").budget.tokens == 5
    assert load("").budget.tokens == 500_000
    assert "pyproject.toml is ignored" in notes.lines[0]


@pytest.mark.parametrize(
    "content", [b"[project\nname = 'sweeper'", b"# caf\xe9", b"tool = 3", b"[tool.ruff]"]
)
def test_a_pyproject_that_is_not_for_us_stops_nothing(load, content):
    assert load(pyproject=content) == Settings()


def test_a_broken_pyproject_with_our_table_is_an_error(load):
    with pytest.raises(SweeperError, match=r"pyproject.toml is not valid TOML.*line 2"):
        load(pyproject="[tool.sweeper.paths]\nexclude = nope")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_is_saved(load, encoding, newline):
    text = '[[rules]]\nnumber = 10\ntext = """\nCafé\nstays"""\n'.replace("\n", newline)
    assert load(text.encode(encoding)).rules[0].text == "Café\nstays"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[budget]\ntoken = 5", "unknown setting `budget.token`; did you mean `budget.tokens`?"),
        ("[budgit]\ntokens = 5", "did you mean `budget`?"),
        ("[batch]\ntest-command = 'x'", "did you mean `batch.test_command`?"),
        ("batch.test_command = 'pytest\xa0-q'", "`batch.test_command`: it has a no-break space"),
        ("exclude = ['x']", "did you mean `paths.exclude`?"),
        ("[[jurors]]\nmodel = 'a'\n[[jurors]]\nmodle = 'b'", "(entry 2); did you mean `jurors.model`?"),
        ("[jury.providers.openai]\nconcurency = 1", "did you mean `jury.providers.openai.concurrency`?"),
        ("[budget.stages]\njurry = 1", "`budget.stages.jurry` should be 'jury', "),
        ("[paths]\nzzz = 1", "the settings there are exclude, "),
        ("[paths]\nexclude = 'x'", "`paths.exclude` should be a list"),
        ("[jurors]\nmodel = 'a'", "`jurors` should be a list"),
        ("[judge]", "`judge.model` is missing"),
        ("budget.tokens = '500k'", "should be a whole number"),
        ("budget.tokens = -1", "greater than or equal to 0"),
        ("budget.tokens =\xa05", "no-break space"),
        ("judge.model = \u201ca\u201d", "left double quotation mark"),
        ("```toml\n[budget]\n```", "Remove the ``` lines"),
        ("\n[budget", "not valid TOML"),
        (b"\n# caf\xe9", "not UTF-8 at line 2"),
    ],
)
def test_a_mistake_names_its_file_and_the_mend(load, text, message):
    with pytest.raises(SweeperError) as error:
        load(chosen=text)
    assert "team.toml" in str(error.value)
    assert message in str(error.value)


def test_a_pasted_key_is_not_echoed(load):
    with pytest.raises(SweeperError, match="api_key_env") as error:
        load(user="[judge]\nmodel = 'a'\napi_key = 'sk-very-secret'")
    assert "sk-very-secret" not in str(error.value)


def test_a_missing_config_file_is_named(root, notes):
    with pytest.raises(SweeperError, match=r"Cannot read .*nowhere\.toml"):
        load_settings(root, root / "nowhere.toml", notes)


KEYS = [
    "budget.tokens",
    "budget",
    "jurors",
    "judge.model",
    "paths.exclude",
    "analysis.site_packages",
    "rules",
]
VALUES = ["1", "9999999", "inf", "true", "'x'", "[]", "['/']", '["\\u0000"]', "[{model = 'x'}]", "{}"]


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=2))
def test_no_repository_file_crashes_or_gains_trust(load, lines):
    try:
        loaded = load("\n".join(f"{key} = {value}" for key, value in lines.items()))
    except SweeperError as error:
        assert "sweeper.toml" in str(error)
    else:
        assert (loaded.jurors, loaded.judge) == ((), None)
        assert loaded.budget.tokens <= Settings().budget.tokens
