"""Set-up for this repository alone. What users need is in the installed plugin."""

pytest_plugins = ["pytester"]
