import pytest
from playwright.sync_api import sync_playwright

from gate_action.formats.environment import BrowserName
from gate_action.reporting.html_report import render_page
from gate_action.reporting.view import build_view
from gate_action.system.browsers import find_browser
from tests.gate_action.reporting.results import ResultFactory
from tests.support import App

OFFLINE_FLAGS = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="session")
def passed_run(tmp_path_factory, example_wasm):
    run = App(tmp_path_factory.mktemp("reporting"), example_wasm).run()
    assert run.code == 0, run
    return run


@pytest.fixture(scope="session")
def result_factory(passed_run):
    return ResultFactory(passed_run.directory)


# Playwright keeps an event loop running, which must stop before another module calls `asyncio.run`.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser(BrowserName.CHROME), args=OFFLINE_FLAGS)


@pytest.fixture
def report_opener(browser, tmp_path):
    """A function that opens a `RunResult` or a file. Any console message or subrequest fails the test."""
    pages, unexpected_events = [], []

    def open_page(source, *, fragment="", **options):
        path = source
        if hasattr(source, "verdict"):
            path = tmp_path / f"report-{len(pages)}.html"
            path.write_bytes(b"".join(render_page(build_view(source))))
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("console", unexpected_events.append)
        page.on("pageerror", unexpected_events.append)
        page.on(
            "request",
            lambda request: request.url.startswith(path.as_uri()) or unexpected_events.append(request.url),
        )
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not unexpected_events
