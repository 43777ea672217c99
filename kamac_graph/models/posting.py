"""Posting a completion request with aiohttp, at a fraction of the CPU that the `openai` client takes."""

import atexit
import io
import json
import os
from functools import cache
from types import SimpleNamespace
from typing import Any
from urllib.request import getproxies

import aiohttp
import httpx2
import openai

from kamac_graph.models import loop

_IDLE_SECONDS = 4.0  # vLLM closes an idle connection at 5
_LONGEST_HEADER = 2**16  # bytes. A gateway's cookies can outgrow aiohttp's own limit


class StatusError(Exception):
    """A response with an error status, in the shape that `faults.classify` reads."""

    def __init__(self, response: aiohttp.ClientResponse, body: object) -> None:
        super().__init__(str(body or response.reason or ""))
        self.status_code, self.body = response.status, body
        # Not the response itself: LangChain would call its `json`, which is a coroutine.
        self.response = SimpleNamespace(status_code=response.status, headers=response.headers)


class Poster:
    """Sends what `client` would send, to where it would send it. For the model layer's loop alone."""

    def __init__(self, client: openai.AsyncOpenAI, key: str) -> None:
        self._url = str(client.base_url.join("chat/completions"))
        self._query = {name: str(value) for name, value in client.default_query.items()}
        named = {"Authorization": f"Bearer {key}", **client.default_headers}
        self._headers = {name.title(): value for name, value in named.items() if isinstance(value, str)}
        self._tls = _tls() if client.base_url.scheme == "https" else True

    @staticmethod
    def suits(client: openai.AsyncOpenAI) -> bool:
        """Proxies and passwords in the address are left to the client, whose rules for them users know."""
        return not client.base_url.userinfo and not getproxies().keys() - {"no"}

    async def post(self, request: object) -> Any:
        """The response's JSON, or its text where it is not JSON."""
        data = io.BytesIO(json.dumps(request, ensure_ascii=False, separators=(",", ":")).encode())
        try:
            async with _session(os.getpid()).post(
                self._url, params=self._query, data=data, headers=self._headers, ssl=self._tls
            ) as response:
                body = _parsed(await response.read())
        except aiohttp.TooManyRedirects:  # whose own words quote the query, which may hold a key
            raise ConnectionError("Too many redirects.") from None
        except aiohttp.ClientError as error:
            raise ConnectionError("Connection error.") from error
        if response.status >= 300:
            raise StatusError(response, body)
        return body


def _parsed(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return content.decode(errors="replace").strip()


@cache
def _tls() -> Any:
    """The certificates that the `openai` client trusts: the system's, or those of SSL_CERT_FILE."""
    return httpx2.create_ssl_context()


@cache
def _session(process: int) -> aiohttp.ClientSession:
    """One pool of connections for each process. Limits on time and on calls at once are set above it."""
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
        timeout=aiohttp.ClientTimeout(),
        max_line_size=_LONGEST_HEADER,
        max_field_size=_LONGEST_HEADER,
    )
    atexit.register(_close, session, process)
    return session


def _close(session: aiohttp.ClientSession, process: int) -> None:
    if process == os.getpid():  # a forked child shares its parent's sockets
        loop.run(session.close())
