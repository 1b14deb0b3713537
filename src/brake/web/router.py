"""Sends each request on a port to its route's handler, and all others to one fallback, such as the proxy."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, NamedTuple, cast

from aiohttp import web

Names = Mapping[str, str]
"""The values of a path's `{names}`."""
Handler = Callable[[web.BaseRequest, Names], Awaitable[web.StreamResponse]]
Fallback = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


class Route(NamedTuple):
    method: str
    """`*` takes every method that no earlier route for the path has."""
    path: str
    handler: Handler
    """A coroutine function."""


class Router:
    def __init__(self, routes: Iterable[Route], fallback: Fallback) -> None:
        self._fallback = fallback
        self._dispatcher = web.UrlDispatcher()
        resources: dict[str, web.Resource] = {}
        for method, path, handler in routes:
            if path not in resources:
                resources[path] = self._dispatcher.add_resource(path)
            resources[path].add_route(method, cast(Any, handler))
        self._whole_paths = {path for path in resources if "{" not in path}
        self._prefixes = tuple({path.partition("{")[0] for path in resources if "{" in path})

    def handle(self, request: web.BaseRequest) -> Awaitable[web.StreamResponse]:
        """aiohttp builds a whole 404 for each miss, so a path that no route can match is not shown to it."""
        path = request.raw_path.partition("?")[0]
        if path in self._whole_paths or path.startswith(self._prefixes):
            return self._dispatch(request)
        return self._fallback(request)

    async def _dispatch(self, request: web.BaseRequest) -> web.StreamResponse:
        # A listener has no aiohttp application, whose `Request` only adds what the match has here.
        match = await self._dispatcher.resolve(cast(web.Request, request))
        if match.http_exception is not None:
            return await self._fallback(request)
        return await cast(Handler, match.handler)(request, match)
