"""The request loop of a worker process."""

import gc
import os
import queue
import sys
import threading
from collections.abc import Callable

from pydantic import BaseModel, TypeAdapter

from gate_action.execution.workers.messages import ERROR_PREFIX, ErrorReply


class SnapshotModifiedError(Exception):
    """A snapshot file no longer matches its SHA-256 digest. The argument is the file name."""


def _classify_error(error: Exception) -> ErrorReply:
    if isinstance(error, SnapshotModifiedError):
        return ErrorReply(code="snapshot_modified", message=f"{error} changed after it was hashed; run again")
    # wasmtime reports a failed system call, such as mmap, only in the text of its exception.
    if isinstance(error, MemoryError) or "(os error " in str(error.__context__):
        return ErrorReply(
            code="worker_resource_failure",
            message="a worker could not allocate memory or another resource; raise its limit, then run again",
        )
    return ErrorReply(code="artifact_rejected", message=str(error))


def serve_requests[MessageT](
    adapter: TypeAdapter[MessageT],
    handler: Callable[[MessageT], BaseModel],
    artifact_error_class: type[Exception],
) -> None:
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read_stdin_until_eof() -> None:
        for line in sys.stdin.buffer:
            lines.put(line)
        # EOF means that the parent is gone. Force the exit: the main thread may be blocked in a wasm call.
        os._exit(0)

    gc.freeze()  # Objects created by imports are never freed, so exclude them from garbage collection.
    threading.Thread(target=read_stdin_until_eof, daemon=True).start()
    while True:
        try:
            reply = handler(adapter.validate_json(lines.get())).model_dump_json().encode()
        except (artifact_error_class, SnapshotModifiedError, MemoryError) as error:
            reply = ERROR_PREFIX + _classify_error(error).model_dump_json().encode()
        sys.stdout.buffer.write(reply + b"\n")
        sys.stdout.buffer.flush()
