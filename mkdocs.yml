# The manual as a site, for Zensical. Build it with scripts/site, which first adds the generated pages.
site_name: reflir
site_description: A header-only C++20 library for writing compiler IRs
use_directory_urls: false
extra_css: [site.css]

theme:
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight, toc.follow]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey, accent: deep orange}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey, accent: deep orange}

markdown_extensions:
  - attr_list
  - md_in_html
  - pymdownx.highlight: {line_spans: line}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

# Every page under docs/ must be here. A page is listed by its first heading, unless it is given as `Title: path`.
nav:
  - Home: index.md
  - Contents: contents.md
  - Tutorials:
      - tutorials/compiler.md
      - tutorials/language.md
      - tutorials/plugin.md
      - tutorials/backend.md
  - Guides:
      - Your own IR:
          - guides/installing.md
          - guides/declaring-nodes.md
          - guides/dispatch.md
          - guides/reflection.md
          - guides/equality.md
          - guides/rewriting.md
          - guides/scopes.md
          - guides/text.md
          - guides/languages.md
          - guides/rules.md
          - guides/egraph.md
          - guides/ssa.md
          - guides/passes.md
          - guides/lowering.md
          - guides/llvm.md
          - guides/opt.md
          - guides/editor.md
          - guides/saving.md
          - guides/debugging.md
          - guides/python.md
          - guides/plugins.md
          - guides/extending.md
          - guides/coming-from-mlir.md
          - guides/coming-from-tvm.md
      - Tensors and models:
          - guides/tensor-ir.md
          - guides/models.md
          - guides/onnx.md
          - guides/onnx-export.md
          - guides/caffe2.md
          - guides/model-passes.md
          - guides/evaluator.md
          - guides/backend.md
  - Reference:
      - General:
          - reference/glossary.md
          - reference/errors.md
          - reference/threads.md
          - reference/limits.md
          - reference/platforms.md
          - reference/benchmarks.md
      - Your own IR:
          - reference/nodes.md
          - reference/python-nodes.md
          - reference/scopes.md
          - reference/syntax.md
          - reference/text-format.md
          - reference/rules.md
          - reference/egraph.md
          - reference/ssa.md
          - reference/lowering.md
          - reference/opt.md
          - reference/file-formats.md
      - Tensors and models:
          - reference/command-line.md
          - reference/reflector.md
          - reference/tensor-ir.md
          - reference/operators.md
          - reference/onnx.md
          - reference/caffe2.md
          - reference/model-passes.md
          - reference/evaluator.md
          - reference/backend.md
  # The pages of scripts/reference/tasks.py follow each overview.
  - C++ API: [Overview: reference/cpp.md]
  - Python API: [Overview: reference/python.md]
  - Design:
      - design/scope.md
      - design/architecture.md
      - design/contributing.md
