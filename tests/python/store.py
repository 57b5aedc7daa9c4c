"""An object store on 127.0.0.1 that serves the current folder over https, from behind a gate on another port.

It prints the gate's port, and logs "WHO PATH STATUS BYTES AUTHORIZATION" for each request to standard error.
The gate wants `Bearer sesame`, in a header or as a password, and redirects to a signed URL. Files steer it:
  outage    holds SECONDS for which the store is down, from the middle of the next large download
  busy      holds headers for the gate's next answer, which is a 429
  halfway   makes the store's next answer stop inside its headers
  expire    makes the store refuse the signatures given so far
  encoded   makes the store call its files gzip
Usage: store.py CERTIFICATE
"""

import base64
import contextlib
import os
import re
import ssl
import sys
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

PASSES = ["Bearer sesame", "Basic " + base64.b64encode(b"user:sesame").decode()]
state = {"signature": 0, "down until": 0.0}


def take(name):
    try:
        text = Path(name).read_text()
        os.remove(name)
    except FileNotFoundError:
        return None
    return text


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def handle(self):
        os.write(2, b"connection\n")
        with contextlib.suppress(OSError):
            super().handle()

    def answer(self, status, headers, body=b""):
        who = "gate" if self.server is gate else "store"
        os.write(2, f"{who} {self.path.split('?')[0]} {status} {len(body)} {self.headers['Authorization']}\n".encode())
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if len(body) > 200_000 and (seconds := take("outage")):
            state["down until"] = time.monotonic() + float(seconds)
            self.wfile.write(body[: len(body) // 2])
            raise ConnectionAbortedError
        self.wfile.write(body)

    def do_GET(self):
        if time.monotonic() < state["down until"]:
            raise ConnectionAbortedError
        (self.admit if self.server is gate else self.serve)(re.sub("^.*/resolve/[^/]*", "", self.path.split("?")[0]))

    def admit(self, path):
        if self.headers["Authorization"] not in PASSES:
            return self.answer(401, {})
        if busy := take("busy"):
            return self.answer(429, dict([busy.strip().split(": ")]))
        target = f"https://127.0.0.1:{store.server_port}{path}?Signature={state['signature']}"
        return self.answer(302, {"Location": target})

    def serve(self, path):
        state["signature"] += take("expire") is not None
        if take("halfway") is not None:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nServer: store\r\n")
            raise ConnectionAbortedError
        if not self.path.endswith(f"={state['signature']}"):
            return self.answer(403, {})
        data = Path(unquote(path[1:])).read_bytes()
        first, last = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"]).groups()
        start, end = int(first), min(int(last or len(data)) + 1, len(data))
        headers = {"ETag": f'"{zlib.crc32(data)}"', "Content-Range": f"bytes {start}-{end - 1}/{len(data)}"}
        if os.path.exists("encoded"):
            headers["Content-Encoding"] = "gzip"
        return self.answer(206, headers, data[start:end])

    def log_message(self, *_):
        pass


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(sys.argv[1])
gate, store = (ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2))
for server in gate, store:
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
threading.Thread(target=store.serve_forever, daemon=True).start()
print(gate.server_port, flush=True)
gate.serve_forever()
