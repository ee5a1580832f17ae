import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweeper.masking import is_secret_file, mask, mask_file

# Joined here, so that no scanner takes this file for a leak.
BODY = "x9Qz4Lm2" + "Vb7Kp0Rt"


@pytest.mark.parametrize(
    "code",
    [
        "password = self.password",
        'headers = {"Authorization": f"Bearer {api_key}"}',
        'api_key = os.environ["OPENAI_API_KEY"]',
        'api_key = get_secret("OPENAI_API_KEY")',
        'api_key = os.getenv("OPENAI_API_KEY")',
        'if token == "NEWLINE": key = "name"',
        'fields = ("password", "email")',
        'password = ""',
        'count_api_key = f"{user}::{minute}::count"',
        'url = f"postgres://{user}:{password}@host/db"',
        "max_tokens=100000",
        "class AmazonAnthropicClaude3ConfigurationV2Handler: pass",
        'model = "bedrock/us-east-1/anthropic/Claude-3-5-Sonnet-20240620-v1"',
        'print("Enter your password: ", name, "please")',
        'password_field = "login"',
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert mask(code) == code


@pytest.mark.parametrize(
    ("code", "secret"),
    [
        ('DB_PASSWORD = "hunter"', "hunter"),
        ("connect(passwd='correct horse')", "horse"),
        ('{"client_secret": "swordfish"}', "swordfish"),
        ('SECRET_KEY: str = r"a\\"swordfish"', "swordfish"),
        ('SECRET_KEY = (\n    "swordfish"\n)', "swordfish"),
        ('PASSWORD_PROD = "swordfish"', "swordfish"),
        ('password = SecretStr("swordfish")', "swordfish"),
        ('config["api_key"] = "swordfish"', "swordfish"),
        ('os.getenv("DB_PASSWORD", "swordfish")', "swordfish"),
        ('if password == "swordfish":', "swordfish"),
        ('get(url, auth=("admin", "swordfish"))', "swordfish"),
        ('GITHUB_TOKEN = "swordfishswordfish"', "swordfish"),
        (f'TOKEN = "{BODY}"', BODY),
        (f"call('sk-{BODY}')", BODY),
        (f"# ghp_{BODY}{BODY}", BODY),
        ("id = AKIA" + "IOSFODNN7EXAMPLE", "IOSFODNN7"),
        (f"blob = '{BODY}/{BODY}+{BODY}'", BODY),
        ("x = '" + "3f9a0c7e" * 4 + "'", "3f9a0c7e"),
        ("postgres://admin:sword@fish@db/main", "fish"),
        (f"Authorization: Bearer {BODY}", BODY),
        (f"https://example.com/?api_key={BODY}&x=1", BODY),
        (
            "-----BEGIN RSA PRIVATE" + f" KEY-----\n{'abcd' * 16}\nabcd==\n-----END RSA PRIVATE KEY-----",
            "bcd",
        ),
    ],
)
def test_credentials_are_hidden_without_moving_a_line(code, secret):
    masked = mask(code)
    assert secret not in masked
    assert masked.count("\n") == code.count("\n")
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "line", ["password: swordfish", "export DB_PASS=swordfish", "<password>swordfish</password>"]
)
def test_a_bare_word_in_configuration_is_hidden(line):
    assert "swordfish" not in mask_file("deploy.yml", line)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(["password", "=", ": ", '"', "'", "\n", "(", BODY, "sk-", " ", "\\", "://", "@"])
    )
)
def test_masking_keeps_line_numbers(pieces):
    text = "".join(pieces)
    assert mask_file("a.ini", text).count("\n") == mask(text).count("\n") == text.count("\n")


def test_secret_files_are_known_by_name():
    secret = [".env", "app/.env.local", "certs/Site.PEM", ".ssh/config", "k8s/secrets.yaml", "app/secrets.py"]
    ordinary = ["auth/credentials.py", "secrets/vault.py", "setup.cfg", "docs/environment.md"]
    assert list(filter(is_secret_file, secret + ordinary)) == secret
