"""The direction of imports, the list of packages, and the conventions of CONTRIBUTING.md."""

import ast
import re
import sys
from graphlib import CycleError, TopologicalSorter

import pytest

from tests.support.common import ROOT
from tests.support.source_tree import (
    SETUPTOOLS_SETTINGS,
    build_import_graph,
    find_imported_names,
    parse_directory,
    parse_package,
)

# A layer may import from itself and from the preceding layers.
LAYERS = [
    "cabin_models", "virtual_array", "adapters", "neural", "inference", "guidance", "magnitude",
    "report", "config", "results", "pipeline", "workflows", "cli",
]  # fmt: skip
INFERENCE_DEPENDENCIES = {"numpy", "scipy", "threadpoolctl", "torch", "zetafield"}
NONSTANDARD_CONSTANT = re.compile(
    r"^_*(MOST|LEAST|FEWEST|LARGEST|SMALLEST|LONGEST|HIGHEST|LOWEST|FURTHEST)_|_AT_ONCE$"
)
# Three documented functions, the conventional `main`, and the target of installed console scripts.
ONE_WORD_NAMES = {"absorption", "sample", "solve", "main", "launch"}


def find_layer_imports(layer):
    """Yield the name of each module in `layer` with the parts of each name that it imports."""
    for module_name, tree in parse_package().items():
        if module_name.split(".")[1:2] == [layer]:
            yield from ((module_name, name.split(".")) for name in find_imported_names(tree))


def find_import_cycle(trees):
    """Return the set of the modules on one import cycle, which is empty if there is none."""
    try:
        TopologicalSorter(build_import_graph(trees)).prepare()
    except CycleError as error:
        return set(error.args[1])
    return set()


def test_assigns_every_subpackage_to_a_layer():
    names = {module_name.split(".")[1] for module_name in parse_package().keys() - {"zetafield"}}
    assert names - {"__main__"} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_only_from_lower_layers(layer):
    allowed_layers = LAYERS[: LAYERS.index(layer) + 1]
    assert not [
        (module_name, parts)
        for module_name, parts in find_layer_imports(layer)
        if parts[0] == "zetafield" and parts[1] not in allowed_layers
    ]


@pytest.mark.parametrize("layer", ["neural", "inference"])
def test_restricts_inference_to_numerical_libraries(layer):
    for module_name, parts in find_layer_imports(layer):
        assert parts[0] in INFERENCE_DEPENDENCIES | sys.stdlib_module_names, module_name
        assert "adapters" not in parts, module_name


def test_finds_no_import_cycle():
    assert not find_import_cycle(parse_package())


@pytest.mark.parametrize(
    "source",
    [
        "import package.first",
        "from package import first",
        "if TYPE_CHECKING:\n    from package.first import Result",
        "def load_result():\n    from package.first import Result",
    ],
)
def test_detects_a_cycle_through_any_form_of_import(source):
    sources = {"package": "", "package.first": "import package.second", "package.second": source}
    trees = {name: ast.parse(text) for name, text in sources.items()}
    assert find_import_cycle(trees) == {"package.first", "package.second"}


def test_keeps_tests_independent_of_benchmarks():
    assert not [
        (module_name, name)
        for module_name, tree in parse_directory("tests").items()
        for name in find_imported_names(tree)
        if name.split(".")[0] == "benchmarks"
    ]


def test_lists_every_package_in_pyproject():
    expected = {
        ".".join([package_name, *path.parent.relative_to(ROOT / directory_name).parts])
        for package_name, directory_name in SETUPTOOLS_SETTINGS["package-dir"].items()
        for path in (ROOT / directory_name).rglob("*.py")
    }
    assert set(SETUPTOOLS_SETTINGS["packages"]) == expected


def find_nonstandard_constants(tree):
    """Yield the assigned names that spell MAX_, MIN_ or BATCH_SIZE in everyday words."""
    for node in ast.walk(tree):
        is_assigned = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        if is_assigned and NONSTANDARD_CONSTANT.search(node.id):
            yield node.id


def find_pronoun_messages(tree):
    """Yield the strings that start with "It" or "Its", whether or not they are raised in place."""
    for node in ast.walk(tree):
        is_string = isinstance(node, ast.Constant) and isinstance(node.value, str)
        if is_string and re.match(r"Its?\b", node.value):
            yield node.value


def find_one_word_functions(tree):
    """Yield the one-word names of functions, including nested ones. Methods are not included."""
    for parent in ast.walk(tree):
        for node in () if isinstance(parent, ast.ClassDef) else ast.iter_child_nodes(parent):
            is_function = isinstance(node, ast.FunctionDef) and not node.name.endswith("__")
            if is_function and "_" not in node.name.strip("_") and node.name not in ONE_WORD_NAMES:
                yield node.name


def find_missing_docstrings(parent):
    """Yield the names of the public functions, classes and methods that have no docstring."""
    for node in parent.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_"):
            is_overload = "overload" in map(ast.unparse, node.decorator_list)
            if not (ast.get_docstring(node) or is_overload):
                yield node.name
            if isinstance(node, ast.ClassDef):
                yield from find_missing_docstrings(node)


@pytest.mark.parametrize(
    ("find_violations", "other_directories"),
    [
        (find_nonstandard_constants, ["benchmarks", "examples", "tests"]),
        (find_one_word_functions, ["benchmarks", "examples"]),
        (find_pronoun_messages, []),
        (find_missing_docstrings, []),
    ],
)
def test_finds_no_violation_of_the_conventions(find_violations, other_directories):
    trees = parse_package()
    for directory_name in other_directories:
        trees |= parse_directory(directory_name)
    assert not [
        (module_name, violation)
        for module_name, tree in trees.items()
        for violation in find_violations(tree)
    ]


@pytest.mark.parametrize(
    ("find_violations", "source", "expected"),
    [
        (find_nonstandard_constants, "MAX_BINS, _MOST_BINS = 1, 2", ["_MOST_BINS"]),
        (find_nonstandard_constants, "BINS_AT_ONCE: int = 1", ["BINS_AT_ONCE"]),
        (find_pronoun_messages, "raise InputError(f'Its rate is {rate}.')", ["Its rate is "]),
        (find_pronoun_messages, "messages = 'It is empty.', 'Item 1 is empty.'", ["It is empty."]),
        (find_one_word_functions, "def get_status():\n    def _status(): ...", ["_status"]),
        (find_missing_docstrings, "def get_status(): ...\ndef _get_code(): ...", ["get_status"]),
        (find_missing_docstrings, "class Job:\n    'A job.'\n    def run(self): ...", ["run"]),
    ],
)
def test_detects_a_violation_of_each_convention(find_violations, source, expected):
    assert list(find_violations(ast.parse(source))) == expected
