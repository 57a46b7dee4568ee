"""Headless Firefox, for pages on disk."""

import os

from selenium import webdriver

from support.tools import TOOLS, tool

_OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


def open_browser(home, **preferences):
    options = webdriver.FirefoxOptions()
    options.binary_location = str(TOOLS / "bin" / "FirefoxApp" / "firefox")
    options.add_argument("-headless")
    for name, value in (_OFFLINE | preferences).items():
        options.set_preference(name, value)
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "LD_LIBRARY_PATH": str(TOOLS / "lib")}
    service = webdriver.FirefoxService(tool("geckodriver"), env=environment)
    browser = webdriver.Firefox(options, service)
    browser.set_window_size(1360, 900)
    return browser
