"""Rules that the tree itself keeps."""

import ast
import re
import runpy
from xml.etree import ElementTree

from conftest import PROJECT

import rl_robot

LAYERS = ["core", "robots", "tasks", "simulation", "problems", "planning", "policies", "replay"]
LAYERS += ["methods", "runtime", "deploy", "recordings", "adaptation", "reports", "api", "ros"]
LAYERS += ["cli"]
ONLY_IN = {"torch": "methods", "rclpy": "ros"}


def test_imports_point_one_way():
    for layer in LAYERS:
        for path in (PROJECT / "rl_robot" / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    top, *below = (getattr(node, "module", None) or node.names[0].name).split(".")
                    assert ONLY_IN.get(top, layer) == layer, path
                    if path.parent.parent.name == "tasks":
                        continue  # a task plugs into every layer, as one from outside does
                    if top == "rl_robot" and (below := below or [node.names[0].name])[0] in LAYERS:
                        assert LAYERS.index(below[0]) <= LAYERS.index(layer), path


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
