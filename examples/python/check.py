"""Ask Bloomery whether keys may exist, and fail open.

README.md tells how to generate the messages that this imports.
"""

import argparse
import logging
import os

import grpc

from bloomery.v1 import keys_pb2

log = logging.getLogger("bloomery")


class Filter:
    """One filter on a server. Make it once, and share it between threads."""

    def __init__(self, addr, name, token=None, timeout=0.25):
        self._name = name
        self._timeout = timeout
        self._metadata = [("authorization", "Bearer " + token)] if token else []
        self._failing = False
        # By default gRPC waits up to two minutes before it redials.
        self._channel = grpc.insecure_channel(addr, [("grpc.max_reconnect_backoff_ms", 1000)])
        self._check = self._channel.unary_unary(
            "/bloomery.v1.FilterService/Check",
            request_serializer=keys_pb2.CheckRequest.SerializeToString,
            response_deserializer=keys_pb2.CheckResponse.FromString,
        )

    def maybe(self, key):
        """Return False only if the key, a str, is certainly absent."""
        return self.maybe_many([key])[0]

    def maybe_many(self, keys):
        """Return maybe() of each key in a list. After any error or the timeout, all are True."""
        try:
            request = keys_pb2.CheckRequest(filter=self._name, keys=keys)
            absent = self._check(request, timeout=self._timeout, metadata=self._metadata).absent
            if len(absent) != len(keys):
                raise ValueError(f"{len(absent)} answers for {len(keys)} keys")
        except Exception as error:
            # One warning for each outage. Python's own messages may quote a key.
            if not self._failing:
                cause = f"{error.code().name}: {error.details()}" if isinstance(error, grpc.Call) else type(error).__name__
                log.warning("answering maybe: %s", cause)
            self._failing = True
            return [True] * len(keys)
        self._failing = False
        return [not flag for flag in absent]

    def close(self):
        self._channel.close()


def main():
    parser = argparse.ArgumentParser(description="Print maybe or absent for each key.")
    parser.add_argument("--addr", default=os.environ.get("BLOOMERY_ADDR", "127.0.0.1:7420"), help="the server's HOST:PORT")
    parser.add_argument("--timeout", type=float, default=0.25, help="seconds to wait for an answer")
    parser.add_argument("filter")
    parser.add_argument("keys", nargs="+", metavar="key")
    args = parser.parse_args()
    logging.basicConfig()

    bloom = Filter(args.addr, args.filter, os.environ.get("BLOOMERY_TOKEN"), args.timeout)
    for key, maybe in zip(args.keys, bloom.maybe_many(args.keys)):
        print("maybe" if maybe else "absent", key, sep="\t")
    bloom.close()


if __name__ == "__main__":
    main()
