"""The text of a script: its imports, a comment on what should hold, and lines that fit."""

import ast
import io
import textwrap
import tokenize

from rnnconform.case.scripts.rewriting import Statements

WIDTH = 100


def laid_out(statements: Statements, claim: str) -> str:
    """After its imports, the script prints which Keras it has got."""
    imports = [each for each in statements if isinstance(each, ast.Import | ast.ImportFrom)]
    lines = sorted({ast.unparse(each) for each in imports}, key=lambda line: line.split()[1])
    lines.append("print(keras.__version__, keras.__file__)")
    *body, last = [each for each in statements if each not in imports]
    lines += [line for each in body for line in ast.unparse(each).splitlines() if line]
    lines += textwrap.wrap(claim, WIDTH, initial_indent="# ", subsequent_indent="# ")
    lines += ast.unparse(last).splitlines()
    return "".join(f"{part}\n" for line in lines for part in _wrapped(line))


def _wrapped(line: str) -> list[str]:
    """Breaks a long line at spaces inside brackets, where Python needs no backslash."""
    if len(line) <= WIDTH:
        return [line]
    breaks, depth = [], 0
    for token in tokenize.generate_tokens(io.StringIO(line).readline):
        if token.type == tokenize.OP:
            depth += (token.string in "([{") - (token.string in ")]}")
        if depth and (line[token.end[1] :].startswith(" ") or token.string == "("):
            breaks.append((token.end[1], token.string == ","))
    indent = " " * (len(line) - len(line.lstrip()) + 4)
    parts, start, lead = [], 0, ""
    while len(lead + line[start:].strip(" " * bool(start))) > WIDTH:
        fitting = [each for each in breaks if start < each[0] <= start + WIDTH - len(lead)]
        if not fitting:
            break
        after_commas = [end for end, is_comma in fitting if is_comma and end > start + WIDTH // 2]
        end = max(after_commas or [end for end, _ in fitting])
        parts.append(lead + line[start:end].strip(" " * bool(start)))
        start, lead = end, indent
    return [*parts, lead + line[start:].strip(" " * bool(start))]
