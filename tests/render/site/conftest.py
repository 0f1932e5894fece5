"""Browser fixtures. Any console message, script error or dialog fails the test that caused it."""

import os
import shutil
from urllib.parse import urldefrag

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait


def _find_executable(*names):
    return next(filter(None, map(shutil.which, names)), None)


def _start_chromium():
    browser_path, driver_path = (
        _find_executable("chromium", "chromium-browser", "google-chrome"),
        _find_executable("chromedriver"),
    )
    if not (browser_path and driver_path):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = browser_path, True
    for flag in (
        "--headless",
        "--disable-gpu",
        "--disable-extensions",
        "--disable-site-isolation-trials",
        "--disable-background-networking",
        "--disable-component-update",
    ):
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root without it
    return webdriver.Chrome(options, webdriver.ChromeService(driver_path))


def _start_firefox():
    browser_path, driver_path = _find_executable("firefox-esr", "firefox"), _find_executable("geckodriver")
    if not (browser_path and driver_path):
        pytest.skip("Firefox and geckodriver are not on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = browser_path, True
    options.add_argument("-headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(driver_path))


class Page:
    """A page object for the current browser tab."""

    def __init__(self, driver):
        self.driver = driver

    def run_script(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def open_url(self, url, width):
        if urldefrag(self.driver.current_url).url == urldefrag(url).url:
            self.driver.get("about:blank")  # a change of the fragment alone would not reload the page
        viewport = {"width": width, "height": 700}
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=viewport)
        self.driver.get(url)
        return self

    def wait_until(self, condition):
        wait = WebDriverWait(
            self.driver, timeout=20, poll_frequency=0.05, ignored_exceptions=[StaleElementReferenceException]
        )
        return wait.until(lambda _: condition())

    def wait_for_element(self, selector, text=""):
        """Return the first visible element that matches `selector` and contains `text`."""
        script = "return [...document.querySelectorAll(arguments[0])].find((element) => element.checkVisibility() && element.innerText.includes(arguments[1]))"
        return self.wait_until(lambda: self.run_script(script, selector, text))

    def get_texts(self, selector):
        return self.run_script(
            "return [...document.querySelectorAll(arguments[0])].map((element) => element.innerText)", selector
        )

    def get_column(self, column_number):
        return self.get_texts(f"tbody td:nth-child({column_number})")

    def send_keys(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def find_element(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    @property
    def focused_id(self):
        return self.run_script("return document.activeElement.id")


@pytest.fixture(scope="module", params=[_start_chromium, _start_firefox], ids=["chromium", "firefox"])
def browser(request):
    with request.param() as driver:
        driver.log_entries = []
        driver.script.add_console_message_handler(driver.log_entries.append)
        driver.script.add_javascript_error_handler(driver.log_entries.append)
        yield driver


@pytest.fixture
def page(browser):
    browser.log_entries.clear()
    yield Page(browser)
    assert browser.log_entries == []
