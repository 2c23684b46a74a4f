"""Connections go only to servers that the test starts. Other addresses meet only the pure rules."""

import socket
import tempfile
from base64 import b64encode
from ipaddress import ip_address
from pathlib import Path

import pytest

from harness.egress import proxy
from harness.egress.network import Network
from harness.egress.rules import EgressRules, Rule, classify
from tests.kit import needs

KINDS = {
    "public": "8.8.8.8 172.32.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808",
    "loopback": "127.0.0.1 127.9.9.9 ::1 0.0.0.0 :: ::ffff:127.0.0.1 64:ff9b::7f00:1",
    "link-local": "169.254.169.254 169.254.0.1 fe80::1 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe",
    "private": "10.0.0.1 172.16.0.1 192.168.1.1 100.100.100.200 fd00:ec2::254 fec0::1 2002:7f00:1:: ::ffff:10.0.0.1",
    "reserved": "224.0.0.1 255.255.255.255 ff02::1 ::127.0.0.1",
}


@pytest.mark.parametrize(("kind", "address"), [(kind, each) for kind, text in KINDS.items() for each in text.split()])
def test_a_listed_name_is_followed_only_to_a_public_address(kind, address):
    assert classify(ip_address(address)) == kind
    assert EgressRules(["example.com", "*"]).admits("example.com", 443, ip_address(address)) == (kind == "public")


@pytest.mark.parametrize(
    ("rule", "allowed", "refused"),
    [
        ("Example.COM.", "example.com:80 example.com:443", "example.com:22 a.example.com:443 example.com.test:443"),
        ("*.example.com", "a.example.com:443 a.b.example.com:80", "example.com:443 badexample.com:443"),
        ("example.com:8443", "example.com:8443", "example.com:443"),
        ("bücher.example", "xn--bcher-kva.example:443", "bucher.example:443"),
        ("*", "example.com:443", "example.com:25"),
        ("10.0.0.0/8:5000", "10.1.2.3:5000 ::ffff:10.1.2.3:5000", "10.1.2.3:443 11.0.0.1:5000 example.com:5000"),
        ("[::1]:8080", "::1:8080", "::1:80 127.0.0.1:8080"),
    ],
)
def test_what_a_rule_lists(rule, allowed, refused):
    targets = [target.rpartition(":") for target in f"{allowed} {refused}".split()]
    assert [
        f"{host}:{port}" for host, _, port in targets if EgressRules([rule]).lists(host, int(port))
    ] == allowed.split()


def test_a_private_address_must_be_listed_for_that_port_or_be_the_users_own_index():
    inside = ip_address("10.0.0.5")
    assert EgressRules(["wiki.example", "10.0.0.0/24"]).admits("wiki.example", 443, inside)
    assert not EgressRules(["wiki.example", "10.0.0.5:22"]).admits("wiki.example", 443, inside)
    index = EgressRules(["wiki.example", *Rule.of_urls(["https://user:word@index.example/simple", "https://${HOST}/"])])
    assert index.admits("index.example", 443, inside) and not index.admits("wiki.example", 443, inside)


@pytest.mark.parametrize(
    "text", ["", "https://example.com", "example.com/a", "a b", "a:0", "a:70000", "a.*.com", "a..b"]
)
def test_what_is_no_host_is_refused_with_the_forms_that_are(text):
    with pytest.raises(ValueError, match=r"is no host.*\*\.example\.com"):
        Rule.parse(text)


def ask(rules, *heads):
    """Sends each request to a proxy. Gives the answers, and what it logged."""
    server, answers = proxy.Proxy(EgressRules(rules)), []
    with tempfile.TemporaryDirectory() as folder, server.serving(Path(folder, "sock")):
        for head in heads:
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(f"{folder}/sock")
                client.sendall(f"{head}\r\n\r\n".encode())
                with client.makefile("rb") as answer:
                    answers.append(answer.read().decode())
    return answers, server.requests


def test_the_proxy_passes_only_the_listed_port_under_the_listed_name(serve):
    listed, other = serve({"/page": b"hello"}), serve()
    answers, log = ask(
        [f"localhost:{listed.port}"],
        f"GET {listed.url}/page?token=hidden HTTP/1.1\r\nHost: elsewhere.example\r\nX-Kept: 1",
        f"GET {other.url}/ HTTP/1.1",
        f"CONNECT localhost:{other.port} HTTP/1.1",
        f"GET http://localhost:{listed.port}@127.0.0.1:{other.port}/ HTTP/1.1",
        f"GET {listed.url}/page HTTP/1.1\r\nA: 1\nHost: elsewhere.example",
        "GET /page HTTP/1.1",
        "CONNECT localhost:port HTTP/1.1",
    )
    assert answers[0].endswith("hello") and all(answer.startswith("HTTP/1.1 403") for answer in answers[1:])
    sent = {"Host": f"localhost:{listed.port}", "Connection": "close", "X-Kept": "1"}
    assert listed.seen == [("/page?token=hidden", sent)] and not other.seen
    assert log[0] == proxy.ProxyRequest(f"localhost:{listed.port}", "GET /page", "ok")
    assert [each.status for each in log[1:]] == ["refused"] * 6


def test_a_wildcard_does_not_open_loopback_however_it_is_spelt(serve):
    server = serve()
    hosts = ["localhost", "127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"]
    answers, _ = ask([f"*:{server.port}"], *(f"CONNECT {host}:{server.port} HTTP/1.1" for host in hosts))
    assert all("the loopback address" in answer for answer in answers) and not server.seen


def test_a_listed_server_that_is_down_is_named_and_requests_are_capped(monkeypatch):
    monkeypatch.setattr(proxy, "MAX_REQUESTS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        target = f"127.0.0.1:{closed.getsockname()[1]}"
        answers, log = ask([target], *[f"CONNECT {target} HTTP/1.1"] * 2)
    assert f"could not reach {target}" in answers[0] and "429" in answers[1]
    assert [each.status for each in log] == ["failed"]


def test_the_users_own_proxy_is_used_and_its_password_stays_outside(serve, monkeypatch):
    def unknown(host, *arguments, real=socket.getaddrinfo, **options):
        if host == "docs.example":
            raise socket.gaierror
        return real(host, *arguments, **options)

    upstream = serve({"http://docs.example:80/a": b"plain", "docs.example:443": b"tunnel"})
    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:p%40ss@127.0.0.1:{upstream.port}")
    answers, _ = ask(["docs.example"], "GET http://docs.example/a HTTP/1.1", "CONNECT docs.example:443 HTTP/1.1")
    assert answers[0].endswith("plain") and answers[1].endswith("tunnel")
    assert {headers["Proxy-Authorization"] for _, headers in upstream.seen} == {
        f"Basic {b64encode(b'me:p@ss').decode()}"
    }


CLIENT = """
import http.client, os, socket, sys, urllib.parse, urllib.request
secure, plain, other = sys.argv[1:]
print(urllib.request.urlopen(secure + "/page").read().decode())
print(len(urllib.request.urlopen(plain, b"x" * 3_000_000).read()))
with socket.create_server(("127.0.0.1", 0)) as own:
    socket.create_connection(own.getsockname())
print(socket.socket().connect_ex(("127.0.0.1", urllib.parse.urlsplit(other).port)) != 0)
proxy = http.client.HTTPConnection(urllib.parse.urlsplit(os.environ["HTTPS_PROXY"]).netloc)
proxy.request("GET", other + "/")
print(proxy.getresponse().status, end="")
"""


@needs("openssl")
def test_a_command_reaches_listed_servers_and_no_other(engine, shell_in, serve, tmp_path, monkeypatch):
    secure, plain, other = serve({"/page": b"hello"}, tls_in=tmp_path), serve(), serve()
    monkeypatch.setenv("SSL_CERT_FILE", str(secure.certificate))
    shell, log = shell_in(engine), []
    rules = EgressRules([f"localhost:{secure.port}", f"127.0.0.1:{plain.port}"])
    shell.network = Network(rules, lambda _, target, status, **__: log.append((int(target.split(":")[1]), status)))
    result = shell.run(["python", "-c", CLIENT, secure.url, plain.url, other.url], timeout=120)
    assert result.output.splitlines()[:4] == ["hello", "3000000", "True", "403"], result.output
    assert f"refused localhost:{other.port}" in result.output and "network.allow" in result.output
    assert log == [(secure.port, "ok"), (plain.port, "ok"), (other.port, "refused")] and not other.seen
