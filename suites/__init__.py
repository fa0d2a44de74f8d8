"""The conformance checks, the known-fault rules and the capability table."""
