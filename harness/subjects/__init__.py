"""The suites: their axes, and how a case of each is built and what it should give."""
