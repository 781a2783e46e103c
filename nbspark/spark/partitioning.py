"""Sending rows to the partitions of our choice.

Spark places a row by the hash of its key. With few keys that leaves some tasks idle and gives others three times their
share. So we look for keys whose hashes fall one in each partition.
"""

from functools import cache

_SEED = 42  # Spark's
_LOW_32_BITS = 2**32 - 1


@cache
def key_for_each_partition(partitions: int) -> list[int]:
    """Element p is an int that `repartition(partitions, key)` sends to partition p."""
    keys: dict[int, int] = {}
    candidate = 0
    while len(keys) < partitions:
        keys.setdefault(spark_hash(candidate) % partitions, candidate)
        candidate += 1
    return [keys[partition] for partition in range(partitions)]


def spark_hash(number: int) -> int:
    """Spark SQL's `hash` of a non-negative int, which is 32-bit MurmurHash3 of its four bytes."""
    block = _times(_rotated(_times(number, 0xCC9E2D51), 15), 0x1B873593)
    state = (_rotated(_SEED ^ block, 13) * 5 + 0xE6546B64) & _LOW_32_BITS
    state ^= 4  # the length in bytes
    state = _times(state ^ state >> 16, 0x85EBCA6B)
    state = _times(state ^ state >> 13, 0xC2B2AE35)
    state ^= state >> 16
    return state - 2**32 if state >= 2**31 else state


def _times(value: int, factor: int) -> int:
    return value * factor & _LOW_32_BITS


def _rotated(value: int, bits: int) -> int:
    return (value << bits | value >> 32 - bits) & _LOW_32_BITS
