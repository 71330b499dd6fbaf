"""An HTTP server on loopback, for tests of downloads."""

import functools
import http.server
import threading
from contextlib import contextmanager


@contextmanager
def serve_directory(directory):
    """Yield the URL at which `directory` is served."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=directory)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
