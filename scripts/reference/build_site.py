"""Build the manual as a site. Zensical has no hooks, so all that it needs is first written to a folder of pages.

That folder has docs/, the README as the home page, the API reference, and the source files that pages link to.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

import cpp_pages
import python_pages
import tasks
from pages import Reference

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
LANGUAGES = {".cpp": "cpp", ".hpp": "cpp", ".h": "c", ".c": "c", ".py": "python"}
CODE_OR_LINK = re.compile(r"(?s:```.*?```)|`[^`\n]*`|\]\((?!https?:|#)([^)#\s]+)")
TASKS_MARK = "<!-- The site lists the tasks here. -->"


def listed_in(nav: Any) -> Iterator[str]:
    if isinstance(nav, str):
        yield nav
    else:
        for part in nav.values() if isinstance(nav, dict) else nav:
            yield from listed_in(part)


class Site:
    def __init__(self) -> None:
        self.config = yaml.safe_load((ROOT / "mkdocs.yml").read_text())
        self.pages: dict[str, str] = {}
        self.problems: list[str] = []

    def add_page(self, source: Path, uri: str, front: str = "") -> None:
        """Make the page's links, which suit the repository, suit the site."""

        def replace(found: re.Match[str]) -> str:
            if not found[1]:
                return found[0]
            target = (source.parent / found[1]).resolve()
            if not target.is_file() or not target.is_relative_to(ROOT):
                self.problems.append(f"{source.relative_to(ROOT)} links to {found[1]}, which is no file of the project")
                return "](#" if found.string[found.end()] == ")" else "]("  # Zensical would report it again.
            path = target.relative_to(ROOT)
            if target.is_relative_to(DOCS) or target == ROOT / "README.md":
                there = str(target.relative_to(DOCS)) if target.is_relative_to(DOCS) else "index.md"
            else:
                there = f"source/{path}.md"
                code = f"````{LANGUAGES.get(path.suffix, 'text')}\n{target.read_text()}````"
                self.pages[there] = f"---\nsearch: {{exclude: true}}\n---\n# {path}\n\n{code}\n"
            return f"]({os.path.relpath(there, Path(uri).parent)}"

        self.pages[uri] = front + CODE_OR_LINK.sub(replace, source.read_text())

    def add_manual(self) -> None:
        self.add_page(ROOT / "README.md", "index.md", "---\nhide: [navigation]\n---\n")
        written = [str(path.relative_to(DOCS)) for path in sorted(DOCS.rglob("*.md"))]
        for uri in written:
            self.add_page(DOCS / uri, uri)
        listed = list(listed_in(self.config["nav"]))
        self.problems += [f"docs/{uri} is missing from the nav of mkdocs.yml" for uri in written if uri not in listed]
        self.problems += [f"mkdocs.yml lists {uri}, which does not exist" for uri in listed if uri not in self.pages]

    def add_reference(self, tab: str, reference: Reference, *parts: Sequence[tasks.Task]) -> None:
        nav = next(part[tab] for part in self.config["nav"] if tab in part)
        (overview,) = listed_in(nav)
        folder, tables = Path(overview).with_suffix(""), []
        for title, listed in zip(("Your own IR", "Tensors and models"), parts, strict=True):
            self.pages |= {f"{folder}/{task.page}.md": reference.page(task) for task in listed}
            nav.append({title: [f"{folder}/{task.page}.md" for task in listed]})
            rows = "".join(f"| [{task.title}]({folder.name}/{task.page}.md) | {task.summary} |\n" for task in listed)
            tables.append(f"## {title}\n\n| Task | Covers |\n|---|---|\n{rows}")
        self.pages[overview] = self.pages[overview].replace(TASKS_MARK, "\n".join(tables))

    def add_cpp(self) -> Reference:
        operators = defaultdict(list)
        for name, attrs in re.findall(r"(?m)^\| (\w+) \|.*\| `(\w+)` \|", self.pages["reference/operators.md"]):
            operators[attrs].append(name)
        entries = cpp_pages.read_entries(ROOT / "include", ["-isystem", "/usr/include/eigen3"])
        cpp_pages.describe_aliases(entries, operators)
        self.problems += [*cpp_pages.undocumented(entries), *cpp_pages.unlisted(entries)]
        reference = cpp_pages.reference(entries)
        self.add_reference("C++ API", reference, tasks.CPP, tasks.TENSOR_CPP)
        return reference

    def add_python(self, cpp: Reference) -> None:
        package = python_pages.read_package(ROOT / "python")
        self.problems += [*python_pages.undocumented(package), *python_pages.unlisted(package)]
        for module in package.modules.values():
            if module.is_exported and f"`{module.path}`" not in self.pages["reference/python.md"]:
                self.problems.append(f"{module.path} is missing from docs/reference/python.md")
        self.add_reference("Python API", python_pages.reference(package, cpp), tasks.PYTHON, tasks.TENSOR_PYTHON)

    def write(self, folder: Path) -> Path:
        """Return the configuration for Zensical, which wants its input and its output under that file's folder."""
        pages = folder / "site-pages"
        shutil.rmtree(pages, ignore_errors=True)
        shutil.copytree(DOCS, pages)
        for uri, text in self.pages.items():
            (pages / uri).parent.mkdir(parents=True, exist_ok=True)
            (pages / uri).write_text(text)
        config = folder / "site.yml"
        config.write_text(yaml.safe_dump(self.config | {"docs_dir": pages.name, "site_dir": "site"}, sort_keys=False))
        return config


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/site", description=__doc__)
    parser.add_argument("command", nargs="?", choices=["build", "serve"], default="build")
    parser.add_argument("--into", type=Path, default=ROOT / "build", help="the folder in which to make site/")
    args = parser.parse_args()
    site = Site()
    site.add_manual()
    site.add_python(cpp=site.add_cpp())
    for problem in site.problems:
        print(f"Error: {problem}", file=sys.stderr)
    config = site.write(args.into.resolve())
    options = ["--clean", "--strict"] if args.command == "build" else ["--dev-addr", "127.0.0.1:8000"]
    command = [sys.executable, "-m", "zensical", args.command, "--config-file", config.name, *options]
    return subprocess.run(command, cwd=config.parent).returncode or int(bool(site.problems))


if __name__ == "__main__":
    sys.exit(main())
