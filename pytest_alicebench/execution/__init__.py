"""Calls untrusted Python functions in warm sandboxes. It knows nothing of any benchmark's rules.

`server`, `isolation` and `guest` run in the sandbox, and `values` and `wire` on both sides, so those five
import only the standard library and each other. The rest run in pytest's process.
"""
