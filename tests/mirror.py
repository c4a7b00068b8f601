"""A server on loopback that lists and serves files as GitHub's API does."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def mirror(files, broken=None):
    """The download of the file named `broken` stops halfway."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            listing = [
                {"name": n, "type": "file", "size": len(data), "download_url": f"{address}/{n}"}
                for n, data in files.items()
            ]
            content = files.get(self.path[1:]) or json.dumps(listing).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if self.path[1:] == broken else content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield address
        finally:
            server.shutdown()
