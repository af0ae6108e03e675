"""Consistent Overhead Byte Stuffing, for messages under 254 bytes.

The cobs package has no wheels for Linux, and a board may have no compiler to build it with.
"""


def stuff(message: bytes) -> bytes:
    """Each run between zeros gets its length, plus one, in front. No zero is left."""
    return b"".join(bytes([len(run) + 1]) + run for run in message.split(b"\0"))


def unstuff(frame: bytes) -> bytes:
    """Take a frame with no zero in it. Raise ValueError if its lengths do not add up."""
    runs, start = [], 0
    while start < len(frame):
        end = start + frame[start]
        if not start < end <= len(frame):
            raise ValueError("a run is longer than its frame")
        runs.append(frame[start + 1 : end])
        start = end
    return b"\0".join(runs)
