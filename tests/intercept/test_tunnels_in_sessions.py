"""What a session does not meter: real tools through the tunnel, paid hosts, and programs that outlive it."""

import io
import json
import os
import signal
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from brake.intercept.survivors import is_alive
from tests.support.certificates import Authority
from tests.support.company_proxy import CompanyProxy
from tests.support.fake_provider import Reply, Usage
from tests.support.harness import PROVIDER_KEYS
from tests.support.internet import CA_VARIABLES, Internet
from tests.support.needs import require, require_offline
from tests.support.origin import Origin
from tests.support.sessions import caller, summary
from tests.support.waiting import wait_until

WHEEL = "made_up-1.0-py3-none-any.whl"
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

TOOLS = """
set -e
[ -z "$DIRECT" ] || unset NO_PROXY no_proxy
git clone -q "$SITE/repo/.git" clone
"$PYTHON" -m pip download -q --disable-pip-version-check --no-cache-dir --index-url "$SITE/simple" made-up
npm view --no-update-notifier --fetch-retries 0 --registry "$SITE" made-up version
curl -sSv "$SITE/made-up" 2>&1 | grep issuer:
"""

# As axios does, `whole` leaves the TLS to the proxy.
WHOLE_URLS = """
whole() {
    curl -sS -x "$https_proxy" -H "Authorization: Bearer own" --json "$2" --request-target "$1" http://a
    echo
}
curl -sS -d one https://example.com; echo
whole https://example.com two
chat='{"model": "test-model", "max_tokens": 99, "messages": [{"role": "user", "content": "Hi"}]}'
whole https://api.groq.com/openai/v1/chat/completions "$chat"
"""

# Obeys each line of its input, and answers with one line. It keeps its connections, as servers do.
CLIENT = """
import os, subprocess, sys, httpx
client = httpx.Client(timeout=60, limits=httpx.Limits(keepalive_expiry=None))
for line in sys.stdin:
    verb, what = line.split()
    try:
        if verb == "get":
            answer = client.get(what).text
        elif verb == "fresh":
            answer = httpx.get(what, timeout=60).text
        elif verb == "env":
            answer = os.environ[what]
        elif verb == "pid":
            answer = os.getpid()
        elif verb == "call":
            answer = " ".join(subprocess.check_output(sys.argv[1:], text=True).split())
    except httpx.HTTPError as error:
        answer = error
    print(answer, flush=True)
"""


def ask(process, line):
    process.stdin.write(line + "\n")
    process.stdin.flush()
    return process.stdout.readline().strip()


def client_port(exchange):
    exchange.reply(200, b"port %d" % exchange.client_address[1])


def stored(brake):
    """Every byte that Brake has kept."""
    files = [path for path in brake.home.rglob("*") if path.is_file() and ".npm" not in path.parts]
    return b"".join(map(Path.read_bytes, files))


@pytest.fixture
def packages(brake, tmp_path):
    """A site's script, which serves a git repository, a Python index and an npm registry."""
    repo = tmp_path / "repo"
    repo.mkdir()
    (repo / "README").write_text("made up")
    git = "git init -q; git add .; git -c user.name=t -c user.email=t@t commit -qm t; git update-server-info"
    subprocess.run(["sh", "-ec", git], cwd=repo, env=brake.env, check=True)
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr(
            "made_up-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: made-up\nVersion: 1.0\n"
        )
        archive.writestr("made_up-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    version = {"name": "made-up", "version": "1.2.3"}
    listing = {"name": "made-up", "dist-tags": {"latest": "1.2.3"}, "versions": {"1.2.3": version}}
    pages = {
        f"/{path.relative_to(tmp_path)}": path.read_bytes() for path in repo.rglob("*") if path.is_file()
    }
    pages |= {"/simple/made-up/": f'<a href="/{WHEEL}">{WHEEL}</a>'.encode(), f"/{WHEEL}": wheel.getvalue()}
    pages["/made-up"] = json.dumps(listing).encode()

    def serve(exchange):
        page = pages.get(exchange.path.partition("?")[0])
        exchange.reply(404 if page is None else 200, page or b"", {"Content-Type": "text/html"})

    return serve


def start_tools(brake, authority, **env):
    require_offline()
    folders = [str(Path(require(name, f"install {name}")).parent) for name in ("git", "npm", "node", "curl")]
    env |= dict.fromkeys((*CA_VARIABLES, "GIT_SSL_CAINFO"), str(authority.path))
    env |= {"PYTHON": sys.executable, "PATH": ":".join([brake.env["PATH"], *folders])}
    # This machine's own settings for the tools may name another CA or proxy.
    env |= dict.fromkeys(("PIP_CONFIG_FILE", "NPM_CONFIG_GLOBALCONFIG", "GIT_CONFIG_SYSTEM"), os.devnull)
    return brake.popen("session", "--", "sh", "-c", TOOLS, env=env, **PIPES)


def check_tools(brake, session, authority):
    stdout, stderr = session.communicate(timeout=150)
    assert session.returncode == 0, stderr
    assert (brake.cwd / "clone/README").read_text() == "made up" and zipfile.is_zipfile(brake.cwd / WHEEL)
    version, issuer = stdout.splitlines()
    assert version == "1.2.3" and issuer.endswith(authority.certificate.subject.rfc4514_string())
    assert summary(stderr)["calls"] == 0 and summary(stderr)["unmeteredHosts"] == []
    return stderr


def test_git_pip_and_npm_work_through_the_tunnel(brake, packages, tmp_path):
    authority, came_from_brake = Authority(tmp_path), []

    def serve(exchange):
        own = {each.laddr.port for each in psutil.Process(session.pid).net_connections("tcp4")}
        came_from_brake.append(exchange.client_address[1] in own)
        packages(exchange)

    with Origin(serve, authority.server_context("localhost")) as site:
        session = start_tools(brake, authority, SITE=f"https://localhost:{site.port}", DIRECT="1")
        check_tools(brake, session, authority)
    assert set(came_from_brake) == {True}


def test_git_pip_and_npm_work_behind_a_companys_proxy(brake, provider, packages, tmp_path):
    with Internet(tmp_path, provider, password="made-up p@ss/word") as internet:
        internet.serve(brake)
        internet.site("packages.example.com", packages)
        session = start_tools(brake, internet.authority, SITE="https://packages.example.com")
        stderr = check_tools(brake, session, internet.authority)
    assert set(internet.asked_for) == {"packages.example.com:443"}
    # Only Brake knows the password: the tools were given its address in place of the company's.
    assert {tuple(seen.headers) for seen in internet.proxy.requests} == {("Host", "Proxy-Authorization")}
    for private in ("packages.example", "made-up p", "made-up%20p"):
        assert private not in stderr and private.encode() not in stored(brake)


def test_paid_hosts_follow_the_sessions_stop_raise_and_kill(brake, provider, internet):
    provider.script = Reply(usage=Usage(input=10, output=1000))
    for host in ("api.cohere.com", "example.com"):
        internet.site(host, client_port)
    command = (sys.executable, "-c", CLIENT, *caller(2))
    session = brake.popen("session", "--budget", "0.02", "--", *command, env=PROVIDER_KEYS, **PIPES)
    scope, paid = f"sess:{ask(session, 'env BRAKE_SESSION')}", "get https://api.cohere.com/"
    ordinary = ask(session, "get https://example.com/")

    def is_cut():
        return ask(session, paid).startswith("403 brake: STOP. api.cohere.com is a paid host")

    assert ask(session, paid).startswith("port ")
    assert ask(session, "call twice") == "200 402"
    wait_until(is_cut, "the stop to cut the open tunnel")
    brake.ok("raise", scope, "--by", "1")
    assert ask(session, paid).startswith("port ")
    brake.ok("kill", scope)
    wait_until(is_cut, "the kill to cut the open tunnel")
    assert ask(session, "get https://example.com/") == ordinary
    stderr = session.communicate(timeout=60)[1]
    assert summary(stderr)["unmeteredHosts"] == summary(stderr)["blockedHosts"] == ["api.cohere.com"]
    assert b"api.cohere.com" in stored(brake) and b"example.com" not in stored(brake)


def test_strict_lets_only_an_unmetered_host_pass(brake, internet):
    for host in ("api.cohere.com", "api.groq.com"):
        internet.site(host, client_port)
    lines = "get https://api.cohere.com/\nget https://api.groq.com/\n"
    flags = ("--strict", "--unmetered", "api.groq.com")
    result = brake.run("session", *flags, "--", sys.executable, "-c", CLIENT, input=lines)
    refused, passed = result.stdout.splitlines()
    assert "this session is strict" in refused and passed.startswith("port ")
    told = summary(result.stderr)
    assert (told["unmeteredHosts"], told["blockedHosts"]) == (["api.groq.com"], ["api.cohere.com"])
    assert internet.asked_for == ["api.groq.com:443"]


def test_whole_https_urls_and_tunnels_pass_a_proxy_that_speaks_tls(brake, internet):
    internet.site("example.com", lambda exchange: exchange.reply(200, exchange.body))
    with CompanyProxy(internet, tls=internet.authority.server_context("127.0.0.1")) as proxy:
        env = {"https_proxy": proxy.url}
        result = brake.run("session", "--", "sh", "-c", WHOLE_URLS, env=env)
    tunnelled, whole, metered = result.stdout.splitlines()
    assert (tunnelled, whole) == ("one", "two") and json.loads(metered)["choices"]
    assert summary(result.stderr)["spentMicros"] == internet.bill_micros > 0
    assert [seen.path for seen in proxy.requests] == ["example.com:443"] * 2 + ["api.groq.com:443"]


def test_a_dev_server_outlives_its_session(brake, internet):
    for host in ("api.cohere.com", "example.com"):
        internet.site(host, client_port)
    shell = 'exec 3<&0; "$0" -c "$1" <&3 2>/dev/null & until [ -e done ]; do sleep 0.05; done'
    secret = {"OPENAI_API_KEY": "sk-made-up-own-key"}
    session = brake.popen("session", "--", "sh", "-c", shell, sys.executable, CLIENT, env=secret, **PIPES)
    server = psutil.Process(int(ask(session, "pid please")))
    try:
        roots = Path(ask(session, "env SSL_CERT_FILE"))
        kept = ask(session, "get https://example.com/")
        assert kept.startswith("port ") and ask(session, "get https://api.cohere.com/").startswith("port ")
        (brake.cwd / "done").touch()
        assert summary(session.stderr.read())["exitCode"] == 0  # The lingering process holds no pipe.
        assert session.wait(60) == 0

        assert ask(session, "get https://example.com/") == kept
        fresh = ask(session, "fresh https://example.com/")
        assert fresh.startswith("port ") and fresh != kept
        asked_before = internet.asked_for
        for host in ("api.cohere.com", "api.openai.com"):
            assert "the session that started this program has ended" in ask(session, f"get https://{host}/")
        assert internet.asked_for == asked_before
        (lingering,) = filter(lambda each: lingers_for(each, brake), psutil.process_iter())
        assert "OPENAI_API_KEY" not in lingering.environ()
    finally:
        server.send_signal(signal.SIGKILL)
    wait_until(lambda: not is_alive(lingering), "the lingering process to end")
    assert not roots.parent.exists()


def lingers_for(process, brake):
    with suppress(psutil.Error):
        return "brake.intercept.lingering" in process.cmdline() and process.environ()["HOME"] == str(
            brake.home
        )
    return False
