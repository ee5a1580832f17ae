import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweeper.masking import hide_literals, is_secret_file, mask, mask_diff, mask_file, secret_literals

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
        'reply = complete(model="small", api_key=key, messages=[{"role": "user"}])',
        'password = getpass("Enter it: ").encode("utf-8")',
        'password = request.form.get("new") if mode == "change" else None',
        'password = forms.CharField(label=_("Password"), help_text="Keep it safe.")',
        'parser.add_argument("-p", "--password", help="Asked for if left out", action="store")',
        'headers = {"Authorization": "Bearer " + token, "Accept": "text/plain"}',
        'if not password: raise ValueError("It is required")',
        'cache_key = "user:1:profile_v2"',
        'SESSION_KEY = "_auth_user_id"',
        'eos_token = "</s>"',
        'url = "http://localhost:8080/@alice"',
        'dsn = "host=%s password=%s" % (host, password)',
        'dsn = f"Uid={user};Pwd={password};"',
        'def check_password(raw, algorithm="sha256"): pass',
        "PASSWORD_RESET_TIMEOUT = 259200",
        'first_pass_name = "parse"',
        'dependencies = [("auth", "0001_initial")]',
        'headers = {"Authorization": "Bearer %s" % key}',
        'PASSWORD_HASHERS = ["django.contrib.auth.hashers.PBKDF2SHA1PasswordHasher"]',
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert mask(code) == mask_file("a.py", code) == code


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


EVERYDAY_FORMS = r'''
password = os.getenv("P") or "swordfish"
password = os.environ.get("P", "swordfish")
password = read() if live else "swordfish"
cfg.get("password", "swordfish")
cfg.get("db", "password", fallback="swordfish")
env("SECRET_KEY", default="swordfish")
env.str("SECRET_KEY", "swordfish")
os.environ.setdefault("PGPASSWORD", "swordfish")
os.getenv(key="DB_PASSWORD", default="swordfish")
getattr(settings, "API_KEY", "swordfish")
monkeypatch.setenv("SERVICE_TOKEN", "swordfish")
password: str = Field(default="swordfish")
password: Annotated[str | None, Field(default="swordfish")] = None
value: str = Field(default="swordfish", alias="DB_PASSWORD")
password = field(default_factory=lambda: "swordfish")
user, password = "a", "swordfish"
password, user = "swordfish", "a"
(user, password) = ("a", "swordfish")
self.user, self.pw = "a", "swordfish"
a = password = "swordfish"
api_keys = ["first", "swordfish"]
API_KEYS = {"alice": "swordfish"}
API_KEYS = {"swordfish99": "alice"}
passwords["alice"] = "swordfish"
API_KEYS.append("swordfish")
parser.add_argument("-p", "--password", default="swordfish")
@click.option("--api-key", default="swordfish")
def connect(host, password="swordfish"): pass
def connect(host, password: str = "swordfish"): pass
def get_password():⏎    return "swordfish"
psycopg2.connect("host=db user=a password=swordfish dbname=x")
psycopg2.connect("host=db password='swordfish two' dbname=x")
pyodbc.connect("Driver={SQL};Uid=a;Pwd=swordfish;")
pyodbc.connect("Driver={SQL};UID=a;PWD={my;swordfish}")
connect("Server=a;Password=my swordfish;Database=b")
connect("AccountName=a;AccountKey=swordfish==;Suffix=b")
connect("jdbc:mysql://db/x?user=a&password=swordfish")
connect("scott/swordfish@db:1521/orcl")
connect("root:swordfish@tcp(db:3306)/x")
URL = "postgres://admin:my/swordfish@db/main"
URL = "redis://:swordfish#1@db"
URL = "smtp://me@example.com:swordfish@mail"
URL = "postgres://admin:" + "swordfish" + "@db"
URL = f"postgres://admin:{os.getenv('PASSWORD', 'swordfish')}@db"
URL = f"postgres://{user}:swordfish@{host}/db"
SECRET_KEY = (⏎    "first"⏎    "swordfish"⏎)
SECRET_KEY = "first" \⏎    "swordfish"
SECRET_KEY = """first⏎swordfish⏎"""
SECRET_KEY = (  # rotate it⏎⏎    "swordfish"⏎)
password = "first" + "swordfish"
password = f"swordfish{year}"
password = b"swordfish"
password = base64.b64decode("swordfish")
password = "swordfish".encode()
password = 73910246
if (password := "swordfish"): pass
if "swordfish" == self.password: pass
if password in ("a", "swordfish"): pass
if form["password"] != "swordfish": pass
STRIPE_KEY = os.getenv("K") or "swordfish"
self.assertEqual(user.password, "swordfish")
typer.Option("swordfish", "--password")
URL = "postgres://a:12345/swordfish@db"
URL = "postgres://a:*swordfish@db"
dsn = "host=x password = swordfish port=1"
dsn = "user=a password=%s" % "swordfish"
dbPassword = "swordfish"
PASSWORD2 = "swordfish"
MYSQL_PWD = "swordfish"
config = {"db": {"user": "a", "pass": "swordfish"}}
headers = {"X-Api-Key": "swordfish"}
headers = {"Authorization": "Bearer swordfish"}
params = [("user", "a"), ("password", "swordfish")]
env = [{"name": "DB_PASSWORD", "value": "swordfish"}]
user.set_password("swordfish")
smtp.login(⏎    "me@example.com",⏎    "swordfish",⏎)
HTTPBasicAuth("a", "swordfish")
pika.PlainCredentials("a", "swordfish")
MySQLdb.connect("db", "a", "swordfish", "shop")
User.objects.create_user("a", "a@example.com", "swordfish")
jwt.encode(claims, "swordfish", algorithm="HS256")
hmac.new(b"swordfish", body)
Fernet(b"swordfish")
DEFAULT = "swordfish"⏎connect(password=DEFAULT)
run(["mysql", "--password", "swordfish"])
run(["mysql", "--password=swordfish"])
os.system("mysql -u root -pswordfish shop")
os.system("curl -u admin:swordfish https://example.com")
os.system("PGPASSWORD=swordfish psql")
execute("CREATE USER a IDENTIFIED BY 'swordfish'")
execute("ALTER ROLE a WITH PASSWORD 'swordfish'")
body = '{"password": "swordfish"}'
body = "{\"password\": \"swordfish\"}"
# password = "swordfish"
x = 1  # password: swordfish
"""Use it so:⏎⏎>>> login(password="swordfish")⏎"""
'''


@pytest.mark.parametrize("form", EVERYDAY_FORMS.strip().split("\n"))
def test_a_password_is_hidden_in_a_file_and_in_a_diff(form):
    code = form.replace("⏎", "\n")
    diff = "@@ -0,0 +1 @@\n" + "".join(f"+{line}\n" for line in code.split("\n"))
    for text, masked in ((code, mask_file("a.py", code)), (diff, mask_diff("a.py", diff))):
        assert "swordfish" not in masked
        assert "73910246" not in masked
        assert masked.count("\n") == text.count("\n")
    if "⏎" not in form and "73910246" not in form:
        assert "swordfish" not in mask(f"It's in line 3: `{code}`")


def test_a_hunk_is_read_with_the_line_that_git_repeats_from_above():
    diff = '@@ -9,2 +9,2 @@ API_KEYS = [\n     "first",\n-    "swordfish",\n+    "marlin",\n ]\n x = "y"\n'
    assert mask_diff("a.py", diff).endswith('\n-    "<masked>",\n+    "<masked>",\n ]\n x = "y"\n')


def test_a_statement_that_was_cut_short_does_not_hide_the_next():
    assert mask('-api_key = pick("a", b…\n print("hello")').endswith('print("hello")')
    assert mask('7| API_KEYS = [\n20| print("hello")').endswith('print("hello")')


def test_a_quoted_literal_is_hidden_away_from_its_name():
    evidence = 'default: "swordfish" | "marlin"; help: "Yours"'
    option = 'add_argument("--password", default="swordfish", help="Yours")'
    assert (
        hide_literals(evidence, secret_literals("cli.py", option))
        == 'default: "<masked>" | "marlin"; help: "Yours"'
    )
    assert "marlin" not in hide_literals(evidence, secret_literals("local_settings.py", 'FISH = "marlin"'))


def test_deep_brackets_are_read():
    assert "swordfish" not in mask_file("a.py", "password = " + "[" * 5000 + '"swordfish"' + "]" * 5000)


@pytest.mark.parametrize(
    "line",
    [
        "password: swordfish",
        "export DB_PASS=swordfish",
        "<password>swordfish</password>",
        "ENV DB_PASSWORD swordfish",
        "- name: DB_PASSWORD\n  value: swordfish",
        '<add key="Password" value="swordfish"/>',
        "api_keys:\n- first\n- swordfish\n",
        "  password: |\n    swordfish\n",
        'api_keys = [\n  "first",\n  "swordfish",\n]',
        "url: mysql://a:my/swordfish@db",
    ],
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
    for masked in (mask_file("a.ini", text), mask_file("a.py", text), mask(text)):
        assert masked.count("\n") == text.count("\n")
    assert mask_diff("a.py", f"@@ -1 +1 @@{text}").count("\n") == text.count("\n")


def test_secret_files_are_known_by_name():
    secret = [".env", "app/.env.local", "certs/Site.PEM", ".ssh/config", "k8s/secrets.yaml", "app/secrets.py"]
    ordinary = ["auth/credentials.py", "secrets/vault.py", "setup.cfg", "docs/environment.md"]
    assert list(filter(is_secret_file, secret + ordinary)) == secret
