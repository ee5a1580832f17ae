"""JSON over HTTP, with the paging and rate limits that all the forges share."""

import time
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

import httpx

from sweeper.errors import SweeperError
from sweeper.progress import Progress

_ATTEMPTS = 4
_LONGEST_WAIT = 300
_UNSTATED_WAIT = 60


class Api:
    """One repository on a forge. Paths are relative to the repository's own API address."""

    def __init__(self, url: str, token: str, token_env: str, progress: Progress) -> None:
        self.url = url
        self._token = token
        self._token_env = token_env
        self._progress = progress
        # A renamed repository redirects. httpx drops the Authorization header if that leaves the server.
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {token}", "Accept": "application/json"},
            follow_redirects=True,
            timeout=60,
        )

    def close(self) -> None:
        self._client.close()

    def call(self, method: str, path: str = "", body: Mapping[str, object] | None = None) -> Any:
        return self._json(self._send(method, path, {}, body))

    def pages(self, path: str, query: Mapping[str, str]) -> Iterator[Any]:
        """Every item of a listing. A page is fetched only when the caller gets that far."""
        for page in count(1):
            response = self._send("GET", path, {**query, "page": str(page)}, None)
            yield from self._json(response)
            if "next" not in response.links:
                return

    def _send(
        self, method: str, path: str, query: Mapping[str, str], body: Mapping[str, object] | None
    ) -> httpx.Response:
        attempt = 1
        while True:
            try:
                response = self._client.request(method, self.url + path, params=query, json=body)
            except httpx.HTTPError as error:
                raise SweeperError(
                    f"Cannot reach {self.url} ({error}). Check the network, or set forge.url."
                ) from None
            if response.is_success:
                return response
            wait = _rate_limit_wait(response)
            # A write that failed this way may have gone through, and the next run will find it.
            if wait is None and response.is_server_error and method == "GET":
                wait = 2 ** (attempt - 1)
            if wait is None or wait > _LONGEST_WAIT or attempt == _ATTEMPTS:
                raise SweeperError(self._explain(response))
            self._progress.note(f"The forge answered {response.status_code}; trying again in {wait:.0f} s.")
            time.sleep(wait)
            attempt += 1

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise SweeperError(
                f"{self.url} did not answer in JSON. Check forge.kind and forge.url."
            ) from None

    def _explain(self, response: httpx.Response) -> str:
        status = response.status_code
        if (wait := _rate_limit_wait(response)) is not None:
            mend = f"Its rate limit is spent: run again in {wait // 60 + 1:.0f} min."
        elif status == 401:
            mend = f"Put a valid token in {self._token_env}."
        elif status in (403, 404):
            mend = f"Check that the token in {self._token_env} may write pull requests in that repository."
        else:
            mend = "Running again is safe."
        said = " ".join(response.text.replace(self._token, "[token]").split())[:200]
        return f"The forge answered {status} to {response.request.method} {self.url}: {said} {mend}"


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
