"""The payload of a live stream's block: packets that can each be decoded as they arrive (docs/format-packets.md)."""
