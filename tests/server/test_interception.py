"""What we rely on in Bokeh's server and Tornado's routing."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from panel.io.server import get_server
from tornado.httpclient import AsyncHTTPClient

from ptanoise.server.interception import intercept

SCRIPT = "/static/js/bokeh.min.js"
PATHS = ["/", "/ws", "/metadata", "/autoload.js", "/favicon.ico", "/components/a", "/none", SCRIPT]


def judge(request):
    return None if request.query == "pass" else lambda handler: handler.write("stopped")


async def responses(paths):
    server = get_server({"/": lambda: "page"}, port=0, address="127.0.0.1")
    intercept(server, judge, {"X-Added": "yes"})
    server.start()
    try:
        base, client = f"http://127.0.0.1:{server.port}", AsyncHTTPClient()
        return [await client.fetch(base + path, raise_error=False) for path in paths]
    finally:
        await server.stop_async()


def test_the_judge_comes_before_every_route():
    # Playwright may have this thread's event loop.
    with ThreadPoolExecutor() as pool:
        paths = [*PATHS, f"{SCRIPT}?pass", "/none?pass"]
        *stopped, script, missing = pool.submit(asyncio.run, responses(paths)).result()
    assert [each.body for each in stopped] == [b"stopped"] * len(PATHS)
    assert (script.code, missing.code) == (200, 404)
    assert b"Bokeh" in script.body
    assert all(each.headers["X-Added"] == "yes" for each in (*stopped, script, missing))
