"""A small scoring service on the loopback address.

Usage: python examples/scoring_service.py POLICY_FILE [PORT]

POST {"posteriors": {"default": 0.1, "repaid": 0.9}, "amounts": {"principal": 5000}}, and get
{"action": "review"}, or status 400 with {"error": "..."}.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import leastcost as lc

LARGEST_REQUEST = 1 << 20
SECONDS_TO_READ = 5


def make_server(policy: lc.Policy, port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        timeout = SECONDS_TO_READ  # Without it, a client that stalls holds its thread for ever.

        def do_POST(self) -> None:
            try:
                status, reply = 200, {"action": self.decide()}
            except (ValueError, TypeError, RecursionError) as error:  # Bad JSON, or a refusal of leastcost.
                status, reply = 400, {"error": str(error)}
            except TimeoutError:
                status, reply = 408, {"error": f"the body did not arrive within {SECONDS_TO_READ} seconds."}
            body = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def decide(self) -> object:
            length = int(self.headers.get("Content-Length", 0))
            if not 0 < length <= LARGEST_REQUEST:
                raise ValueError(f"send a JSON body of at most {LARGEST_REQUEST:,} bytes.")
            request = json.loads(self.rfile.read(length))
            if not isinstance(request, dict) or "posteriors" not in request:
                raise ValueError('send an object with "posteriors", and "amounts" if the policy has any.')
            return policy.decide_one(request["posteriors"], request.get("amounts"))

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    policy = lc.Policy.from_json(Path(sys.argv[1]).read_bytes(), check="raise")
    server = make_server(policy, int(sys.argv[2]) if sys.argv[2:] else 8000)
    print(f"listening on port {server.server_port}", flush=True)
    server.serve_forever()
