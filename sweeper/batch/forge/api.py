"""JSON over HTTP, with the paging, retries and rate limits that all the forges share."""

import time
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

import httpx

from sweeper.errors import SweeperError
from sweeper.progress import Progress

_ATTEMPTS = 4
_MOST_REDIRECTS = 5
_LONGEST_WAIT = 300
_UNSTATED_WAIT = 60


class Refused(SweeperError):
    """The forge refused one request or push. Others may still succeed."""


class Api:
    """One forge server. Paths are relative to the root of its API."""

    def __init__(self, url: str, token: str, token_env: str, progress: Progress) -> None:
        self.url = url
        self._token = token
        self._token_env = token_env
        self._progress = progress
        self._has_answered = False
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {token}", "Accept": "application/json"}, timeout=60
        )

    def close(self) -> None:
        self._client.close()

    def call(self, method: str, path: str, body: Mapping[str, object] | None = None) -> Any:
        return self._json(self._send(method, httpx.URL(self.url + path), body))

    def pages(self, path: str, query: Mapping[str, str]) -> Iterator[Any]:
        """Yield each page of a listing. A page is fetched only when the caller gets that far."""
        for page in count(1):
            response = self._send("GET", httpx.URL(self.url + path, params={**query, "page": page}), None)
            yield self._json(response)
            if "next" not in response.links:
                return

    def _send(self, method: str, url: httpx.URL, body: Mapping[str, object] | None) -> httpx.Response:
        """Return a request's successful response, retrying where that is safe, or raise."""
        # A POST that failed may have gone through. The next run will find what it made.
        repeatable = method != "POST"
        attempt = 1
        while True:
            backoff = 2.0 ** (attempt - 1)
            try:
                response = self._follow_redirects(method, url, body)
            except httpx.HTTPError as error:
                wrong_address = isinstance(error, httpx.ConnectError) and not self._has_answered
                if wrong_address or not repeatable or attempt == _ATTEMPTS:
                    raise SweeperError(
                        f"Cannot reach {self.url} ({error}). Check the network, or set forge.url."
                    ) from None
                problem, wait = "The connection to the forge failed", backoff
            else:
                self._has_answered = True
                if response.is_success:
                    return response
                asked = _rate_limit_wait(response)
                if asked is None and response.is_server_error and repeatable:
                    asked = backoff
                if asked is None or asked > _LONGEST_WAIT or attempt == _ATTEMPTS:
                    raise self._failure(response)
                problem, wait = f"The forge answered {response.status_code}", asked
            self._progress.note(f"{problem}; trying again in {wait:.0f} s.")
            time.sleep(wait)
            attempt += 1

    def _follow_redirects(
        self, method: str, url: httpx.URL, body: Mapping[str, object] | None
    ) -> httpx.Response:
        """Repeat the request at each new address on this server. httpx would turn a POST into a GET."""
        for _ in range(_MOST_REDIRECTS):
            response = self._client.request(method, url, json=body)
            if response.next_request is None:
                return response
            target = response.next_request.url
            secured = (url.scheme, url.port, target.scheme, target.port) == ("http", None, "https", None)
            if target.host != url.host or not (
                secured or (target.scheme, target.port) == (url.scheme, url.port)
            ):
                raise SweeperError(
                    f"{self.url} redirects to {target.scheme}://{target.netloc.decode()}, and the token is"
                    " not for that server. If the repository has moved, update the remote and forge.url."
                )
            url = target
        raise SweeperError(f"{self.url} redirects in a loop. Check forge.url.")

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise SweeperError(
                f"{self.url} did not answer in JSON. Check forge.kind and forge.url."
            ) from None

    def _failure(self, response: httpx.Response) -> SweeperError:
        """Return the error for a failed response, with advice and without the token."""
        status, request = response.status_code, response.request
        said = " ".join(response.text.replace(self._token, "[token]").split())[:200]
        answer = (
            f"The forge answered {status} to {request.method} {request.url.copy_with(query=None)}: {said}"
        )
        if (wait := _rate_limit_wait(response)) is not None:
            return SweeperError(f"{answer} Its rate limit is spent: run again in {wait // 60 + 1:.0f} min.")
        if status == 401:
            return SweeperError(f"{answer} Put a valid token in {self._token_env}.")
        if status in (403, 404):
            mend = f"Check that the token in {self._token_env} may write pull requests in that repository."
            return Refused(f"{answer} {mend}")
        return (
            Refused(answer) if response.is_client_error else SweeperError(f"{answer} Running again is safe.")
        )


def _rate_limit_wait(response: httpx.Response) -> float | None:
    """How many seconds the forge wants us to wait, or None if it refused for another reason."""
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    for prefix in ("x-ratelimit", "ratelimit"):
        if headers.get(f"{prefix}-remaining") == "0" and headers.get(f"{prefix}-reset", "").isdecimal():
            return max(1, int(headers[f"{prefix}-reset"]) - time.time())
    if response.status_code == 429 or "rate limit" in response.text.lower():
        return _UNSTATED_WAIT
    return None
