"""Chromium with a fake microphone, for the page of `sayso web`."""

import json
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from sayso.engine import Result

expect.set_options(timeout=60_000)


@contextmanager
def launch_browser(microphone_file=None):
    """Yield a browser whose microphone repeats the WAV file `microphone_file`."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "the page's tests need Chromium"
    arguments = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone_file}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=arguments if microphone_file else []
        )


@contextmanager
def open_page(browser, path, permissions=("microphone",), width=1280):
    """Yield the page, offline. On exit, assert that it made no request and logged no error."""
    viewport = {"width": width, "height": 900}
    with browser.new_context(offline=True, permissions=permissions, viewport=viewport) as context:
        page, problems = context.new_page(), []
        local_prefixes = "data:", "blob:", path.as_uri()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda r: r.url.startswith(local_prefixes) or problems.append(r.url))
        page.goto(path.as_uri())
        expect(page.locator("#listen")).to_be_enabled()
        yield page
        assert problems == []


def download_file(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path()


def search_file(page, path):
    """Open the audio file `path` in `page`, and return the saved log as Results."""
    page.set_input_files("#file", path)
    return read_log(page, path.name)


def read_log(page, file_name):
    expect(page.locator("#status")).to_contain_text(f" in {file_name}.")
    entries = json.loads(download_file(page, "#save-log").read_bytes())
    assert {entry.pop("file") for entry in entries} == {file_name}
    return [Result(**entry) for entry in entries]
