"""`python -m rnnconform`, which is the same as the `rnnconform` command."""

from rnnconform.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
