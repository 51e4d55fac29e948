"""The manual names only pages, commands, flags, make targets and settings that exist, and leaves no setting out."""

import re
from functools import cache

import pytest
import typer
from markdown_it import MarkdownIt

from decisis.cli.main import COMMANDS, build
from infra.settings import EnvironmentSettings, variable
from infra.variables import KNOWN, SECRET_FILES
from stages.order import STAGES
from tests.support.manual import PAGES, ROOT

PACKAGES = ("decisis", "infra", "rules", "schemas", "stages")
VARIABLE = re.compile(r"\bDECISIS_[A-Z_]*[A-Z]\b")
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@cache
def tokens(page):
    blocks = MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def code_lines(page):
    code = (token.content for token in tokens(page) if token.type in ("fence", "code_block", "code_inline"))
    return [line.strip() for text in code for line in text.replace("\\\n", " ").splitlines()]


def links(page):
    """Each relative link, as its file and its anchor."""
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in tokens(page))
    parts = (target.partition("#") for target in targets if target and ":" not in target)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


def anchors(page):
    found = tokens(page)
    titles = (found[place + 1].content for place, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@cache
def cli():
    return typer.main.get_command(build(list(COMMANDS)))


def leaves(command, path=""):
    if not hasattr(command, "commands"):
        return {path.strip(): command}
    return {k: v for name, each in command.commands.items() for k, v in leaves(each, f"{path} {name}").items()}


def flags(command):
    return {"--help", *(name for param in command.params for name in (*param.opts, *param.secondary_opts))}


def unknown_in(line):
    """The commands or flags in a line of code that do not exist. `decisis` may be left out before a group."""
    groups = "|".join(name for name, command in cli().commands.items() if hasattr(command, "commands"))
    line = re.sub(rf"^(?=({groups}) [a-z])", "decisis ", re.sub(r"\"[^\"]*\"|'[^']*'|\s#.*", " ", line))
    for rest in re.findall(r"(?:^|[$|&;(]\s*|bin/|=\S* )decisis ((?:[^|&;)]|\|(?=\S))*)", line):
        command, words = cli(), rest.split()
        while hasattr(command, "commands") and words and re.fullmatch(r"[a-z][a-z|]*", words[0]):
            names = words.pop(0).split("|")
            if missing := [name for name in names if name not in command.commands]:
                return missing
            command = command.commands[names[0]]
        if wrong := [flag for flag in FLAG.findall(rest) if flag not in flags(command)]:
            return wrong
    return []


@cache
def variables_of_the_code():
    sources = {path: path.read_text("utf-8") for package in PACKAGES for path in (ROOT / package).rglob("*.py")}
    fields = {variable(name) for group in EnvironmentSettings.__subclasses__() for name in group.__struct_fields__}
    return fields | {name for text in sources.values() for name in VARIABLE.findall(text)}


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [(to.name, at) for to, at in links(page) if not to.exists() or (at and at not in anchors(to))]
    assert not broken


@each_page
def test_every_command_exists_with_the_flags_that_it_is_given(page):
    assert not {line: wrong for line in code_lines(page) if (wrong := unknown_in(line))}


@pytest.mark.parametrize(
    ("line", "wrong"),
    [
        ("$ decisis decid x.json", ["decid"]),
        ("cat x | decisis decide - --jsn | jq --raw-output", ["--jsn"]),
        ("dlq list|purge", ["purge"]),
        ('decisis dlq discard a --reason "not --this" --dry-run  # nor --this', []),
    ],
)
def test_a_mistaken_command_is_noticed(line, wrong):
    assert unknown_in(line) == wrong


@each_page
def test_every_flag_that_stands_alone_belongs_to_a_command_or_a_script(page):
    scripts = [*(ROOT / "benchmarks").glob("*.py"), ROOT / "tests/chaos/__main__.py"]
    known = flags(cli()).union(
        *map(flags, leaves(cli()).values()), *(FLAG.findall(s.read_text("utf-8")) for s in scripts)
    )
    assert {flag for line in code_lines(page) if line.startswith("--") for flag in FLAG.findall(line)} <= known


@each_page
def test_every_make_target_exists(page):
    targets = set(re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE))
    targets |= {f"bench-{script.stem}" for script in (ROOT / "benchmarks").glob("*.py")}
    assert {
        name for line in code_lines(page) for name in re.findall(r"(?:^|[$&;] )make ([a-z][a-z_-]*)(?!\S)", line)
    } <= targets


@each_page
def test_every_variable_is_one_that_something_reads(page):
    others = [ROOT / "docker-compose.yml", *(ROOT / "infra").rglob("*.xml"), *(ROOT / "tests/support").glob("*.py")]
    others.append(ROOT / "tests/conftest.py")
    known = variables_of_the_code().union(SECRET_FILES, *(VARIABLE.findall(path.read_text("utf-8")) for path in others))
    assert set(VARIABLE.findall(page.read_text("utf-8"))) <= known


def test_the_names_that_commands_accept_are_those_of_the_settings_classes_the_code_and_compose():
    of_compose = VARIABLE.findall((ROOT / "docker-compose.yml").read_text("utf-8"))
    assert variables_of_the_code().union(SECRET_FILES, of_compose) == KNOWN


def test_every_variable_is_on_the_settings_page_or_one_that_it_links():
    settings = ROOT / "docs/settings.md"
    pages = {settings, *(to for to, _ in links(settings))}
    assert not variables_of_the_code().difference(*(VARIABLE.findall(page.read_text("utf-8")) for page in pages))


def test_every_command_is_in_the_manual():
    text = " ".join(line for page in PAGES for line in code_lines(page))
    assert not [
        name for name in leaves(cli()) if not re.search(rf"\b{name}\b" if " " in name else f"decisis {name}", text)
    ]


def test_the_architecture_page_names_every_folder_and_only_code_that_exists():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    folders = {f"{name}/{path.parent.name}/" for name in PACKAGES for path in (ROOT / name).glob("*/__init__.py")}
    stages = {f"stages/{stage.name.replace('-', '_')}/" for stage in STAGES}
    listed = set(re.findall(r"(?m)^\| `(\S+/)` \|", page))
    assert folders - stages <= listed
    assert [name for name in listed if not (ROOT / name).is_dir()] == []
    places = re.findall(r"(?m)^\| An? .* \| `(\S+\.py)` \| `(\w+)` \|$", page)
    assert places
    assert [name for file, name in places if not re.search(rf"(def|class) {name}\b", (ROOT / file).read_text())] == []


def test_every_option_has_help():
    params = [(name, param) for name, command in leaves(cli()).items() for param in command.params]
    assert not [(name, param.name) for name, param in params if not param.help]


def test_every_page_is_in_the_index():
    index = ROOT / "docs/index.md"
    linked = {index, *(to for to, _ in links(index))}
    assert not [page.name for page in PAGES if page.parent != ROOT and page not in linked]
