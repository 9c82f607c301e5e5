"""What MkDocs adds to docs/: the README as the home page, the API reference, and the sources that pages link to."""

import logging
import os
import re
from collections import defaultdict
from pathlib import Path

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import cpp_pages
import python_docstrings

LANGUAGES = {".cpp": "cpp", ".hpp": "cpp", ".h": "c", ".c": "c", ".py": "python"}
CODE_OR_LINK = re.compile(r"(?s:```.*?```)|`[^`\n]*`|\]\((?!https?:|#)([^)#\s]+)")
log = logging.getLogger("mkdocs.plugins.reference")


def python_modules(config: MkDocsConfig) -> list[str]:
    return re.findall(r"`(reflir(?:\.\w+)?)`(?=.* \| )", (Path(config.docs_dir) / "reference/python.md").read_text())


def on_config(config: MkDocsConfig) -> None:
    cpp, python, *_ = next(part["Reference"] for part in config.nav or [] if "Reference" in part)
    cpp["C++ API"] += [f"reference/cpp/{layer}.md" for layer in cpp_pages.LAYERS]
    python["Python API"] += [f"reference/python/{module}.md" for module in python_modules(config)]


def cpp_reference(root: Path) -> dict[str, str]:
    operators = defaultdict(list)
    for name, attrs in re.findall(
        r"(?m)^\| (\w+) \|.*\| `(\w+)` \|", (root / "docs/reference/operators.md").read_text()
    ):
        operators[attrs].append(name)
    entries = cpp_pages.read_entries(root / "include", ["-isystem", "/usr/include/eigen3"])
    cpp_pages.describe_aliases(entries, operators)
    for problem in cpp_pages.undocumented(entries):
        log.warning(problem)
    return {f"reference/cpp/{layer}.md": text for layer, text in cpp_pages.pages(entries).items()}


def python_reference(root: Path, modules: list[str]) -> dict[str, str]:
    extensions = griffe.load_extensions(python_docstrings.FromTheExtension)
    package = griffe.load("reflir", search_paths=[root / "python"], extensions=extensions, allow_inspection=False)
    for problem in python_docstrings.undocumented(package):
        log.warning(problem)
    for module in {member.path for member in package.modules.values() if member.is_exported} - set(modules):
        log.warning(f"{module} is missing from docs/reference/python.md")
    return {f"reference/python/{module}.md": f"# {module}\n\n::: {module}\n" for module in modules}


def on_files(files: Files, config: MkDocsConfig) -> None:
    root = Path(config.docs_dir).parent
    generated = cpp_reference(root) | python_reference(root, python_modules(config))

    def relinked(source: Path, uri: str) -> str:
        """Make the links, which suit the repository, suit the site."""

        def replace(found: re.Match[str]) -> str:
            target = (source.parent / (found[1] or "")).resolve()
            if not found[1] or not target.is_file() or not target.is_relative_to(root):
                return found[0]  # MkDocs reports one that is broken.
            path = target.relative_to(root)
            if path.parts[0] == "docs" or path.name == "README.md":
                there = "index.md" if path.name == "README.md" else str(path.relative_to("docs"))
            else:
                there = f"source/{path}.md"
                code = f"````{LANGUAGES.get(path.suffix, 'text')}\n{target.read_text()}````"
                generated[there] = f"---\nsearch: {{exclude: true}}\n---\n# {path}\n\n{code}\n"
            return f"]({os.path.relpath(there, Path(uri).parent)}"

        return CODE_OR_LINK.sub(replace, source.read_text())

    generated["index.md"] = "---\nhide: [navigation]\n---\n" + relinked(root / "README.md", "index.md")
    for page in files.documentation_pages():
        page.content_string = relinked(root / "docs" / page.src_uri, page.src_uri)
    for uri, text in generated.items():
        files.append(File.generated(config, uri, content=text))
