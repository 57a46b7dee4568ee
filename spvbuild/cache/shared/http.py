"""A shared cache on an HTTP server: GET, HEAD and PUT of <address>/<key>."""

import http.client
import ssl

import urllib3
from urllib3 import exceptions

from spvbuild.cache.entry import MAX_SHARED_BYTES
from spvbuild.cache.shared.remote import RemoteError
from spvbuild.cache.shared.settings import ADDRESS, CA, TOKEN, SharedSettings

_KEPT_CONNECTIONS = 64
_CHUNK_BYTES = 1 << 18
_SOCKET_PATIENCE = 10  # times the timeout. It only frees threads: the build has moved on long before.
# Once more, for a kept-alive connection that the server has closed, or a gateway's hiccup.
_RETRY = urllib3.Retry(
    1, connect=0, status_forcelist=(502, 503, 504), raise_on_status=False, respect_retry_after_header=False
)


def _refusal(status: int) -> RemoteError:
    cause = f"HTTP {status} {http.client.responses.get(status, '')}".strip()
    if status in (401, 403):
        return RemoteError(f"{cause}; check {TOKEN}")
    if 300 <= status < 400:
        return RemoteError(f"{cause}; redirects are not followed, so set {ADDRESS} to the final address")
    return RemoteError(cause)


def _failure(error: BaseException) -> RemoteError:
    if isinstance(error, exceptions.MaxRetryError) and error.reason:
        error = error.reason
    if isinstance(error, exceptions.SSLError):
        if why := getattr(error.args[0], "verify_message", ""):
            return RemoteError(f"its certificate is not trusted ({why}); {CA} names a private authority")
        return RemoteError("the TLS connection failed")
    if isinstance(error, exceptions.NewConnectionError):
        return RemoteError(f"cannot connect ({getattr(error.__cause__, 'strerror', 'no route')})")
    return RemoteError("the connection broke, or the answer was not HTTP")


class HttpRemote:
    def __init__(self, settings: SharedSettings) -> None:
        try:
            self._path = urllib3.util.parse_url(settings.location).path or ""
            # One context for all connections: loading the system's authorities takes longer than a handshake.
            tls = (
                {"ssl_context": ssl.create_default_context(cafile=settings.ca_file or None)}
                if settings.location.startswith("https:")
                else {}
            )
            self._pool = urllib3.connection_from_url(
                settings.location,
                maxsize=_KEPT_CONNECTIONS,
                timeout=settings.timeout * _SOCKET_PATIENCE,
                retries=_RETRY,
                headers={"Authorization": settings.authorization} if settings.authorization else {},
                **tls,
            )
        except exceptions.LocationValueError:
            raise RemoteError("the host name is not valid") from None
        except OSError as error:
            raise RemoteError(f"{CA}: cannot load {settings.ca_file}: {error.strerror}") from None

    def _request(self, method: str, key: str, body: bytes | None = None) -> bytes | None:
        """The answer's body, or None where a lookup finds nothing."""
        content = bytearray()
        try:
            # A redirect could take the token or a shader to another host, or out of TLS.
            response = self._pool.urlopen(
                method,
                f"{self._path}/{key}",
                body,
                redirect=False,
                preload_content=False,
                decode_content=False,
            )
            while chunk := response.read(_CHUNK_BYTES):
                content += chunk
                if len(content) > MAX_SHARED_BYTES:
                    response.close()
                    break
            response.release_conn()
        except (exceptions.HTTPError, OSError, ValueError) as error:
            raise _failure(error) from None
        if response.status == 404 and method != "PUT":
            return None
        if not 200 <= response.status < 300:
            raise _refusal(response.status)
        return bytes(content)

    def get(self, key: str) -> bytes | None:
        return self._request("GET", key)

    def has(self, key: str) -> bool:
        return self._request("HEAD", key) is not None

    def put(self, key: str, packed: bytes) -> None:
        self._request("PUT", key, packed)

    def close(self) -> None:
        self._pool.close()
