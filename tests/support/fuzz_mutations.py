"""Mutations that know MLIR's shape, so that many mutants get past the parser and the verifier."""

import re

TOKEN = re.compile(r'"[^"\n]*"|[%#!^@]?[A-Za-z_][\w$.-]*|[%^]\d+(?:#\d+)?|\d+(?:\.\d+)?|->|\S')
NUMBERS = ["0", "1", "2", "3", "-1", "4", "7", "8", "16", "32", "64", "128", "256", "1024", "65536"]
NUMBERS += [str(2**31), str(2**32), str(2**62), str(2**63 - 1), str(-(2**63)), str(2**64)]
ODD_TOKENS = [
    "[]",
    "{}",
    "()",
    "<>",
    '""',
    "unit",
    "none",
    "?",
    "1.0",
    "0x7FC1",
    "i0",
    "i1",
    "f128",
]
ODD_TOKENS += [
    "index",
    "tensor<*xf32>",
    "tensor<f32>",
    "tensor<0xi8>",
    "tensor<?xf16>",
    "@f",
    "true",
]
ODD_TOKENS += ["array<i32>", "dense<0>", "loc(unknown)", "() -> ()", "#x.y<>", "!x.y", "\\", "\0"]


def _replace(text, match, new):
    return text[: match.start()] + new + text[match.end() :]


def _pick(random, pattern, text):
    matches = list(re.finditer(pattern, text))
    return random.choice(matches) if matches else None


def edit_token(random, text):
    if not (tokens := list(TOKEN.finditer(text))):
        return text
    token = random.choice(tokens)
    alike = [other[0] for other in random.choices(tokens, k=50) if other[0][0] == token[0][0]]
    choices = ["", token[0] * 2, random.choice(tokens)[0], random.choice(ODD_TOKENS), *alike[:4]]
    return _replace(text, token, random.choice(choices))


def change_number(random, text):
    match = _pick(random, r"(?<![%\w#.])-?\d+(?![.\d])|(?<=\dx)\d+", text)
    return text if match is None else _replace(text, match, random.choice(NUMBERS))


def change_everywhere(random, text):
    """A size, shape or element type changed in all places often still verifies."""
    match = _pick(random, r"(?<=<)(?:\d+x)+|(?<=[<x])\d+x|(?<=x)(?:b?f|i)\d+|, mutable", text)
    if match is None:
        return text
    if match[0][0].isdigit():
        size = random.choice([*NUMBERS, "?"]) + "x"
        new = random.choice([size, size, "", size + match[0], size + match[0].partition("x")[2]])
        return re.sub(rf"(?<=[<x]){match[0]}", new, text)
    if match[0] == ", mutable":
        return text.replace(match[0], "")
    return re.sub(
        rf"(?<=x){match[0]}\b", random.choice(["f16", "f32", "i8", "i1", "f64", "index"]), text
    )


def edit_list(random, text):
    """Drop, repeat or reverse items of an attribute dictionary, an array or an operand list."""
    match = _pick(random, r"(?<=[\[{(])[^\[\]{}()\n]*(?=[\]})])", text)
    if match is None:
        return text
    items = match[0].split(", ")
    index = random.randrange(len(items))
    edits = [[], items[::-1], items[:index] + items[index + 1 :], [*items, items[index]]]
    return _replace(text, match, ", ".join(random.choice(edits)))


def rewire_operand(random, text):
    """Use a value that another op of the same kind uses in the same place: its type may fit."""
    lines = text.split("\n")
    index = random.randrange(len(lines))
    head, _, body = (
        lines[index].rpartition(" = ") if "%" in lines[index][:12] else ("", "", lines[index])
    )
    if (operand := _pick(random, r"%[\w$.#-]+", body)) is None:
        return text
    stem = operand[0].rstrip("0123456789_")[:3]
    earlier = re.findall(
        rf"{re.escape(stem)}[\w$.#-]*", "\n".join(lines[max(index - 30, 0) : index])
    )
    body = _replace(body, operand, random.choice(earlier or ["%0"]))
    lines[index] = f"{head} = {body}" if head else body
    return "\n".join(lines)


def _statements(lines):
    """The lines that hold an op with no result and no region: they can go anywhere in scope."""
    is_statement = re.compile(r'\s+"?\w+\.(?!yield|return|br|cond_br|warp_[yr])[^\n]*[^{(]$').match
    return [index for index, line in enumerate(lines) if is_statement(line)] or [0]


def move_statement(random, text):
    lines = text.split("\n")
    index = random.choice(_statements(lines))
    line = lines[index] if random.random() < 0.3 else lines.pop(index)
    if random.random() < 0.7:
        lines.insert(max(index + random.randint(-4, 12), 0), line)
    return "\n".join(lines)


def wrap_statement(random, text):
    lines = text.split("\n")
    index = random.choice(_statements(lines))
    n = random.randrange(10**6)
    lines[index] = random.choice(
        [
            f'%z{n} = "x.flag"() : () -> i1\nscf.if %z{n} {{\n{lines[index]}\n}}',
            f"%z{n} = arith.constant {random.choice(NUMBERS[:8])} : i32\n"
            f"%y{n} = arith.constant 1 : i32\n"
            f"scf.for %x{n} = %y{n} to %z{n} step %y{n} : i32 {{\n{lines[index]}\n}}",
            f'"x.region"() ({{\n{lines[index]}\n"x.end"() : () -> ()\n}}) : () -> ()',
            f'"x.op"() : () -> ()\n{lines[index]}',
        ]
    )
    return "\n".join(lines)


def hide_definition(random, text):
    """Replace an op by an unregistered one with the same result, of which passes know nothing."""
    match = _pick(random, r"(?m)^( *%[\w$.-]+ = ).*(?:->| to|:) ([^\n{()]*[>\d])(?: loc.*)?$", text)
    if match is None:
        return text
    return _replace(text, match, f'{match[1]}"x.source"() : () -> {match[2]}')


def edit_lines(random, text):
    lines = text.split("\n")
    first, second = random.randrange(len(lines)), random.randrange(len(lines))
    if random.random() < 0.5:
        lines[first], lines[second] = lines[second], lines[first]
    else:
        del lines[first : first + random.choice([1, 1, 1, 2, 5])]
    return "\n".join(lines)


def cut_off(random, text):
    return text[: random.randrange(len(text) + 1)]


WEIGHTS = {
    edit_token: 5,
    change_number: 6,
    change_everywhere: 4,
    edit_list: 4,
    rewire_operand: 4,
    move_statement: 4,
    wrap_statement: 2,
    hide_definition: 2,
    edit_lines: 2,
    cut_off: 0.3,
}


def mutate(random, text):
    return random.choices(list(WEIGHTS), list(WEIGHTS.values()))[0](random, text)
