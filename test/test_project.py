"""Rules that the tree itself keeps."""

import ast
import functools
import re
import runpy
from graphlib import TopologicalSorter
from xml.etree import ElementTree

from conftest import PROJECT

import rl_robot
from rl_robot.tasks.registry import TASKS

LAYERS = ["core", "config", "robots", "tasks", "simulation", "problems", "planning", "policies"]
LAYERS += ["replay", "methods", "runtime", "deploy", "recordings", "adaptation", "reports", "api"]
LAYERS += ["ros", "cli"]
ONLY_IN = {"torch": "methods", "rclpy": "ros"}
HEAVY = {"numba", "pybullet", "scipy", "torch", "rclpy"}
# What `config` gathers from every layer, and any layer may therefore import.
LEAF = re.compile(r".*[._]settings|.*\.registry|rl_robot\.methods\.entry")

TASK_WORDS = {"cup", "cups", "string", "strings", "rim", "swing", "swings", "swinging", "pendulum"}
TASK_WORDS |= {"catch", "catches", "catching", "caught", "taut"}
OTHER_MEANINGS = [
    r"\bString\b|STRING|(from|to|To)_?[sS]tring|catch_warnings|Pendulum-v1",  # libraries' names
    r"(?i:(catch|catches|caught)[ _]up)",
    r"(target|required)_catch_rate|catches_to_finish",  # released keys for any task's success
]
RELEASED_NAMES = {  # the modules that must know such keys and names, since users have them
    "core/migration.py",
    "deploy/recorder_settings.py",
    "methods/guided/settings.py",
    "robots/settings.py",
    "tasks/registry.py",
}

FILES = {
    ".".join(path.relative_to(PROJECT).with_suffix("").parts): path
    for path in (PROJECT / "rl_robot").glob("*/**/*.py")
}


@functools.cache
def imports_of(module):
    """Those inside functions too, but for a type checker's."""
    found, nodes = set(), [ast.parse(FILES[module].read_text())]
    for node in nodes:
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {member if member in FILES else node.module for member in members}
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            nodes += ast.iter_child_nodes(node)
    return found


def layer_of(module):
    return module.split(".")[1]


def task_of(module):
    return module.split(".")[2] if layer_of(module) == "tasks" and module.count(".") > 2 else None


def test_imports_point_one_way():
    for module in FILES:
        for imported in imports_of(module):
            assert ONLY_IN.get(imported.partition(".")[0]) in (None, layer_of(module)), module
            # A task's folder plugs into every layer, as one from outside does.
            if imported in FILES and not task_of(module):
                points_down = LAYERS.index(layer_of(imported)) <= LAYERS.index(layer_of(module))
                is_gathered = LEAF.fullmatch(imported) and layer_of(module) != "core"
                assert points_down or is_gathered, f"{module} imports {imported}"


def test_what_config_gathers_is_light():
    """So that help, and an error in the settings, come at once."""
    reached = [module for module in FILES if LEAF.fullmatch(module) or layer_of(module) == "config"]
    for module in reached:
        for imported in imports_of(module):
            assert imported.partition(".")[0] not in HEAVY, f"{module} imports {imported}"
            if imported in FILES and imported not in reached:
                assert layer_of(imported) == "core", f"{module} imports {imported}"
                reached.append(imported)


def test_no_modules_import_each_other():
    TopologicalSorter({module: imports_of(module) for module in FILES}).prepare()


def test_the_settings_page_is_current():
    page = runpy.run_path(str(PROJECT / "docs" / "generate_settings.py"))["page"]()
    assert (PROJECT / "docs" / "settings.md").read_text() == page


def test_python_examples_in_the_docs_run():
    pages = [path.read_text() for path in (PROJECT / "docs").glob("*.md")]
    examples = re.findall(r"```python\n(.*?)```", "".join(pages), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})


def test_versions_agree():
    assert ElementTree.parse(PROJECT / "package.xml").findtext("version") == rl_robot.__version__
    assert f'version="{rl_robot.__version__}"' in (PROJECT / "setup.py").read_text()


def test_kernels_follow_the_source_of_no_other_task():
    """A kernel's cache key covers all that its module imports, so this would outdate them all."""
    with_kernels = [name for name, path in FILES.items() if "@kernel" in path.read_text()]
    for start in [*with_kernels, *(entry.location.partition(":")[0] for entry in TASKS.values())]:
        reached = [start]
        for module in reached:
            reached += imports_of(module) & FILES.keys() - set(reached)
        assert {task_of(module) for module in reached} <= {None, task_of(start)}, start


def test_only_ball_in_cup_knows_the_cup_and_the_string():
    found = {}
    for path in [*(PROJECT / "rl_robot").rglob("*.py"), *(PROJECT / "launch").glob("*.py")]:
        name = path.relative_to(PROJECT).as_posix().removeprefix("rl_robot/")
        text = re.sub("|".join(OTHER_MEANINGS), "", path.read_text())
        text = re.sub("(?<=[a-z])(?=[A-Z])", " ", text)
        words = TASK_WORDS & set(re.findall("[a-z]+", text.lower()))
        if words and not name.startswith("tasks/ball_in_cup/"):
            found[name] = words
    assert len(RELEASED_NAMES) <= 5
    others = [f"{name}: {sorted(found[name])}" for name in sorted(found.keys() - RELEASED_NAMES)]
    assert not others, "\n".join(others)
