import subprocess
import tempfile

import pytest

from tests.support.batches import branches, shop, sweeper
from tests.support.forges import on
from tests.support.repos import commit_all, run_git, write_files
from tests.support.tools import require_tool


def use_ssh_key(root, folder):
    subprocess.run([require_tool("ssh-keygen"), "-qN", "", "-t", "ed25519", "-f", folder / "key"], check=True)
    (folder / "signers").write_text(f"test@example.com {(folder / 'key.pub').read_text()}")
    run_git(root, "config", "gpg.format", "ssh")
    run_git(root, "config", "user.signingKey", folder / "key")
    run_git(root, "config", "gpg.ssh.allowedSignersFile", folder / "signers")


@pytest.fixture
def gnupg_key(monkeypatch):
    # A short path, as it holds the agent's socket.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        monkeypatch.setenv("GNUPGHOME", folder)
        generate = ["--batch", "--passphrase=", "--quick-generate-key", "Test <test@example.com>", "ed25519"]
        subprocess.run([require_tool("gpg"), *generate], check=True, capture_output=True)
        yield
        subprocess.run(["gpgconf", "--homedir", folder, "--kill", "gpg-agent"], check=True)


def log(root, columns):
    [name] = branches(root)
    return run_git(root, "log", f"--format={columns}", f"main..{name}").splitlines()


def test_commits_are_signed_when_git_signs_and_a_second_run_keeps_them(tmp_path):
    root = shop(tmp_path, ["cart", "till"])
    sweeper("sweep", root)
    sweeper("batch", root)
    unsigned = log(root, "%an %ae %cn %ce %T %B")
    use_ssh_key(root, tmp_path)
    run_git(root, "config", "commit.gpgSign", "yes")
    sweeper("batch", root)
    assert log(root, "%G?") == ["G", "G"]
    assert log(root, "%an %ae %cn %ce %T %B") == unsigned
    signed = branches(root)
    (tmp_path / "key").unlink()
    sweeper("batch", root)
    assert branches(root) == signed


def test_gnupg_signs_with_the_key_of_the_users_address(tmp_path, gnupg_key):
    root = shop(tmp_path, ["cart"], **{"sweeper.toml": "batch.sign = true"})
    sweeper("sweep", root)
    sweeper("batch", root)
    assert log(root, "%G?") == ["G"]


def test_a_missing_key_makes_no_branch_until_signing_is_turned_off(tmp_path):
    root = shop(tmp_path, ["cart"])
    for key, value in {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": "missing"}.items():
        run_git(root, "config", key, value)
    sweeper("sweep", root)
    assert "Cannot sign" in sweeper("batch", root, code=1)
    assert not branches(root)
    write_files(root, {"sweeper.toml": "batch.sign = false"})
    sweeper("batch", root)
    assert log(root, "%G?") == ["N"]


def test_a_sign_off_needs_an_identity(tmp_path, monkeypatch):
    root = shop(tmp_path, ["cart"], **{"sweeper.toml": "batch.sign_off = true"})
    sweeper("sweep", root)
    monkeypatch.delenv("GIT_AUTHOR_EMAIL")
    assert "user.email" in sweeper("batch", root, code=1)


@on("github")
def test_an_open_pull_request_gains_the_sign_off_and_signature_that_are_now_wanted(project, start, tmp_path):
    root = start(["cart"], "")
    sweeper("batch", root, "--open-prs")
    use_ssh_key(root, tmp_path)
    for settings in ("sign_off = true", "sign_off = true\nsign = true"):
        write_files(root, {"sweeper.toml": f"[batch]\n{settings}"})
        commit_all(root)
        project.push(root, "main")
        assert "Pull request updated" in sweeper("batch", root, "--open-prs")
    assert log(root, "%G? %(trailers:key=Signed-off-by)") == ["G Signed-off-by: Test <test@example.com>"]
    assert "Pull request unchanged" in sweeper("batch", root, "--open-prs")
