"""Real browsers, and what a user does in them."""

import re
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

from support.processes import DEADLINE, free_port, wait_until
from support.programs import ROOT, run
from support.web import names

_QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
]
_QUIET_FIREFOX = {
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.download.alwaysOpenPanel": False,  # it would take the keyboard's focus
}
# Playwright hears nothing of the files that a script saves in a stock Firefox.
_DOWNLOAD_FOLDERS = {}

expect.set_options(timeout=DEADLINE * 1000)


def launch(playwright, downloads, name):
    # Chromium's headless shell is the same engine, and builds no window for each visitor.
    programs = (f"{name}-headless-shell", f"{name}-esr", name, f"{name}-browser")
    path = next(filter(None, map(shutil.which, programs)), None)
    assert path, f"{name} is not on PATH; scripts/test installs it"
    if name == "chromium":
        return playwright.chromium.launch(executable_path=path, args=_QUIET_CHROMIUM)
    # The channel has Playwright drive a stock Firefox, over WebDriver BiDi.
    firefox = playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=path,
        firefox_user_prefs=_QUIET_FIREFOX,
        downloads_path=downloads,
    )
    _DOWNLOAD_FOLDERS[firefox] = downloads
    return firefox


@contextmanager
def visitor(browser, **options):
    """A page with its own cookies. No script may fail, and nothing may come from elsewhere."""
    faults, own = [], re.compile(r"(blob:)?https?://127\.0\.0\.1:")
    with browser.new_context(ignore_https_errors=True, **options) as context:
        page = context.new_page()
        page.set_default_timeout(DEADLINE * 1000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda m: re.search("Security.Policy", m.text) and faults.append(m.text))
        page.on("request", lambda request: own.match(request.url) or faults.append(request.url))
        yield page
    assert faults == []


def behind_nginx(processes, server, prefix):
    """The address of a server behind the shipped example, with TLS and under a path."""
    folder, port = processes.folder, free_port()
    folder.mkdir(parents=True, exist_ok=True)
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    subject = ["-subj", "/CN=127.0.0.1", "-keyout", key, "-out", certificate]
    run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject])
    site = (ROOT / "deploy" / "nginx.conf").read_text()
    location = re.search(r"(?s)location / \{(.*?)\}", site)[1]
    location = location.replace(":8000;", f":{server.port}/;").replace('""', prefix)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
        http {{
            access_log off; {" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
            server {{
                listen 127.0.0.1:{port} ssl;
                ssl_certificate {certificate}; ssl_certificate_key {key};
                location {prefix}/ {{ {location} }}
                location / {{ return 404; }}
            }}
        }}""")
    processes.start(["nginx", "-e", "stderr", "-c", folder / "nginx.conf"]).wait_for_port(port)
    return f"https://127.0.0.1:{port}{prefix}"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def search(page):
    """The id in the address of the job."""
    button(page, "Search").click()
    page.wait_for_url(re.compile("/results/"))
    return job_shown(page)


def job_shown(page):
    return urlsplit(page.url).path.rpartition("/")[2]


def download(page, title, menu="Download"):
    """The name and the bytes of the file."""
    page.get_by_text(menu, exact=True).click()
    link = page.locator(".menu").get_by_text(title, exact=True)
    if folder := _DOWNLOAD_FOLDERS.get(page.context.browser):
        link.click()
        path = wait_until(lambda: _finished_file(folder), "a download")
        data = path.read_bytes()
        path.unlink()
        return path.name, data
    with page.expect_download() as started:
        link.click()
    return started.value.suggested_filename, Path(started.value.path()).read_bytes()


def _finished_file(folder):
    """Firefox writes a .part file, and moves it over an empty one."""
    paths = [path for path in folder.iterdir() if path.suffix != ".part"]
    with suppress(FileNotFoundError):  # an empty one has a passing name at first
        return next((path for path in paths if path.stat().st_size), None)


def expect_hits(page, hits):
    assert hits
    expect(page.locator(".opener")).to_have_text(names(hits))


def assert_fits_a_phone(page):
    size = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
    page.set_viewport_size(size)
