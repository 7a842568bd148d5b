"""An office network: a proxy that alone knows the names, and a certificate authority of the test's own."""

import os
import socket
import ssl
from urllib.parse import urlsplit

import httpx
import pytest
import trustme

import magallanes
from labs.stand_ins.proxy_server import ProxyServer
from labs.stand_ins.web_server import Answer, WebServer
from magallanes.calls.http import NoReplyError, send_to_service
from magallanes.errors import AccessError, ServiceError
from magallanes.network.proxies import proxy_for
from magallanes.progress import Progress
from magallanes.search import model_files
from magallanes.search.endpoint import EndpointEmbeddings
from magallanes.settings import load_settings
from magallanes.sources.addresses import RefusedError, check_for_proxy
from magallanes.sources.fetch import fetch
from magallanes.sources.readers import UnreadableError
from magallanes.sources.served import UnavailableError
from magallanes.storage import conda
from magallanes.tracing.client import connect, explained

BELL = "The Ardley bell weighs 412 kilograms."
QUESTION = "How much does the Ardley bell weigh?"
PASSWORD = "p@ss/w:rd#1"
LOGIN = f"ana:{PASSWORD}"
SITE = "https://outside.test"
PAGE = f"{SITE}/wiki/Ardley_bell"


@pytest.fixture(autouse=True)
def bare(monkeypatch):
    """No variable of this machine's applies, and no name but localhost can be looked up."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"):
            monkeypatch.delenv(name)
    look_up = socket.getaddrinfo

    def only_loopback(host, *args, **options):
        if host not in ("127.0.0.1", b"127.0.0.1", "localhost", b"localhost"):
            raise socket.gaierror("unknown name")
        return look_up(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    authority = trustme.CA()
    authority.file = tmp_path_factory.mktemp("certificates") / "company.pem"
    authority.cert_pem.write_to_path(authority.file)
    return authority


@pytest.fixture
def web(authority, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("outside.test").configure_cert(tls)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    with WebServer({"Ardley bell": BELL}, tls) as web:
        web.url = SITE
        yield web


@pytest.fixture
def proxy(web, monkeypatch):
    with ProxyServer({"outside.test": web.port, "misnamed.test": web.port}, LOGIN) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks://{LOGIN}@{proxy.address}")
        yield proxy


def read(url=PAGE):
    return str(fetch(url, set(), "test"))


@pytest.mark.parametrize("scheme", ["", "http://", "socks://", "SOCKS5://", "socks5h://"])
def test_a_page_is_read_through_any_kind_of_proxy(proxy, monkeypatch, scheme):
    monkeypatch.setenv("https_proxy", f"{scheme}{LOGIN}@{proxy.address}/")
    assert BELL in read()
    monkeypatch.setenv("https_proxy", f"{scheme}ana:mistyped@{proxy.address}")
    with pytest.raises(UnavailableError, match="the proxy in https_proxy refused the login"):
        read()


def test_a_run_and_its_relay_go_through_the_proxy_and_keep_its_password(db, server, proxy, monkeypatch):
    proxy.names["model.test"] = urlsplit(server.url).port
    monkeypatch.setenv("OPENAI_BASE_URL", "http://model.test/v1")
    monkeypatch.setenv("MAGALLANES_RETRIES", "0")
    monkeypatch.setenv("HTTP_PROXY", "socks4://127.0.0.1:1")
    assert "HTTP_PROXY does not name a proxy" in magallanes.research(QUESTION, f"searxng:{SITE}").reason
    monkeypatch.setenv("HTTP_PROXY", f"http://ana:mistyped@{proxy.address}")
    assert "HTTP_PROXY refused the login" in magallanes.research(QUESTION, f"searxng:{SITE}").reason
    monkeypatch.setenv("HTTP_PROXY", f"http://{LOGIN}@{proxy.address}")
    monkeypatch.setenv("MAGALLANES_RELAY", "true")
    assert BELL in magallanes.research(QUESTION, f"searxng:{SITE}").report.read_text()
    logged = str(db.column("SELECT data FROM events"))
    assert PASSWORD not in logged and "mistyped" not in logged


def test_embeddings_and_langfuse_go_the_same_way(web, proxy, monkeypatch):
    web.script["/embeddings"] = lambda: Answer({"data": [{"embedding": [0.5]}]})
    web.script["/api/public/projects"] = lambda: Answer({"data": []})
    for name, value in {"BASE_URL": SITE, "PUBLIC_KEY": "public", "SECRET_KEY": "secret"}.items():
        monkeypatch.setenv(f"LANGFUSE_{name}", value)
    settings = load_settings(embeddings="small", embeddings_url=SITE)
    assert EndpointEmbeddings(settings).embed_query("bell") == [0.5]
    assert connect(settings).projects.get().data == []
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(ServiceError, match="set SSL_CERT_FILE"):
        EndpointEmbeddings(settings).embed_query("bell")
    with pytest.raises(ServiceError, match="set SSL_CERT_FILE"), explained():
        connect(settings).projects.get()


@pytest.mark.process
def test_downloads_go_the_same_way(web, proxy, monkeypatch, tmp_path):
    from huggingface_hub import close_session, constants
    from huggingface_hub.utils import _http

    monkeypatch.setattr(constants, "ENDPOINT", SITE)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", SITE + "/{repo_id}/{revision}/{filename}")
    monkeypatch.setattr(_http, "_GLOBAL_CLIENT_FACTORY", _http.default_client_factory)  # put back afterwards
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(conda, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(conda, "CHANNEL", f"{SITE}/channel")
    with pytest.raises(model_files.ModelUnavailableError, match="501"):  # the stand-in's answer to HEAD
        model_files.installed("nobody/model", "main", Progress())
    close_session()
    with pytest.raises(OSError, match=r"404.*the proxy in ALL_PROXY"):
        conda.Program("nothing", 1, ("nothing",), 1).install(print)


@pytest.mark.parametrize("variable", ["SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"])
def test_each_variable_adds_an_authority(proxy, authority, monkeypatch, variable):
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.setenv(variable, str(authority.file.parent if variable == "SSL_CERT_DIR" else authority.file))
    assert BELL in read()
    with pytest.raises(UnavailableError, match="certificate is not valid"):
        read("https://misnamed.test")


def test_a_certificate_variable_that_names_none_is_named(monkeypatch, tmp_path):
    (tmp_path / "notes.pem").write_text("Ask IT for the certificate.")
    monkeypatch.setenv("SSL_CERT_FILE", "notes.pem")
    with pytest.raises(AccessError, match=r"SSL_CERT_FILE names notes\.pem.*holds no certificate"):
        read()


@pytest.mark.parametrize("value", ["socks4://a:1", "http://", "http://ana:hidden@a:port", "http://[", "http://a/b.pac"])
def test_a_malformed_proxy_is_named_without_its_password_unless_the_host_is_exempt(monkeypatch, value):
    monkeypatch.setenv("ALL_PROXY", value)
    with pytest.raises(AccessError, match="ALL_PROXY") as raised:
        proxy_for(SITE)
    assert "hidden" not in str(raised.value)
    monkeypatch.setenv("NO_PROXY", "outside.test")
    assert proxy_for(SITE) is None


def test_no_proxy_takes_domains_ports_and_networks(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "proxy.test")
    monkeypatch.setenv("NO_PROXY", "one.test, .two.test,*.Three.test four.test:8080,192.0.2.0/24,[::1]")
    exempt = ["one.test", "a.one.test", "two.test", "a.three.test", "four.test:8080", "192.0.2.7", "[::1]:80"]
    assert not any(proxy_for(f"http://{host}") for host in exempt)
    assert all(proxy_for(f"http://{host}") for host in ["none.test", "four.test", "192.0.3.7", "localhost"])


def test_a_proxy_that_is_down_or_silent_is_named_and_nothing_counts_as_sent(monkeypatch):
    monkeypatch.setattr("magallanes.calls.http._CONNECTING", 0.1)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{port.getsockname()[1]}")
        for cause in ("cannot be reached", "made no connection"):
            with pytest.raises(NoReplyError, match=f"the proxy in ALL_PROXY {cause}") as raised:
                send_to_service(httpx.Request("GET", "http://outside.test"), 60)
            assert not raised.value.was_sent
            port.listen()


def test_the_rule_for_a_host_behind_a_proxy():
    literals = "127.1 2130706433 0x7f.1 017700000001 10.0.0.1. 0 ::1 ::ffff:a00:1 fe80::1%eth0 %31%32%37.0.0.1"
    names = "localhost LOCALHOST. a.localhost wiki wiki. files.internal printer.local nas.home.arpa hr.corp 1.2.3.256"
    for host in f"{literals} {names}".split():
        with pytest.raises(RefusedError):
            check_for_proxy(host, list)
    with pytest.raises(RefusedError):
        check_for_proxy("inside.example.com", lambda: ["10.0.0.1"])
    for host in ("example.com", "local.example.com.", "xn--e1afmkfd.xn--p1ai", "93.184.216.34"):
        check_for_proxy(host, lambda: ["198.18.0.5"])


@pytest.mark.parametrize("host", ["localhost", "2130706433", "127。0。0。1", "wiki", "wiki.internal"])
def test_a_redirect_to_a_private_place_never_reaches_the_proxy(web, proxy, host):
    location = str(httpx.URL(f"https://{host}:{web.port}/"))
    web.script["/away"] = lambda: Answer(status=302, headers={"Location": location})
    with pytest.raises(UnreadableError, match="private or local"):
        read(f"{SITE}/away")
    assert proxy.asked == ["outside.test"]
