"""Seeing a Bokeh server's requests before its own handlers do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any

from tornado.httputil import HTTPMessageDelegate, HTTPServerRequest
from tornado.routing import AnyMatches, Router, Rule
from tornado.web import Application, OutputTransform, RequestHandler

Answer = Callable[[RequestHandler], object]
"""It may be a coroutine function."""


@dataclass(frozen=True)
class Handover:
    """A request is for this handler, which may be a subclass of the one that Bokeh has for it."""

    handler: type[RequestHandler]
    arguments: dict[str, Any]


Verdict = Answer | Handover | None
Judge = Callable[[HTTPServerRequest], Verdict]


def intercept(server: Any, judge: Judge, headers: Mapping[str, str]) -> None:
    """`judge` answers a request, or lets it through with None. Every response gets `headers`."""

    class AddHeaders(OutputTransform):
        def transform_first_chunk(
            self, status: int, given: Any, chunk: bytes, finishing: bool
        ) -> Any:
            given.update(headers)
            return status, given, chunk

    # Bokeh has no public name for it, and puts `extra_patterns` behind the pages' routes.
    application: Application = server._tornado
    # Tornado tries the routes of a host pattern before those that the application began with.
    application.add_handlers(".*", [Rule(AnyMatches(), _Judging(application, judge))])
    application.add_transform(AddHeaders)


class _Judging(Router):
    def __init__(self, application: Application, judge: Judge) -> None:
        self._application, self._judge = application, judge

    def find_handler(self, request: HTTPServerRequest, **_: Any) -> HTTPMessageDelegate | None:
        if (answer := self._judge(request)) is None:
            return None
        if not isinstance(answer, Handover):
            return self._application.get_handler_delegate(request, _Answering, {"answer": answer})
        # Bokeh's own route knows the arguments that a subclass of its handler needs.
        route: Any = self._application.wildcard_router.find_handler(request)
        inherits = route is not None and issubclass(answer.handler, route.handler_class)
        arguments = (route.handler_kwargs if inherits else {}) | answer.arguments
        return self._application.get_handler_delegate(request, answer.handler, arguments)


class _Answering(RequestHandler):
    def initialize(self, answer: Answer) -> None:
        self._answer = answer

    async def get(self) -> None:
        if isawaitable(pending := self._answer(self)):
            await pending

    head = post = get
